//go:build linux

// Command bench is `make bench`. docs/performance.md gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/lab/bench/score"
	"github.com/kubenode/packer-plugin-kubenode/lab/bench/usage"
)

const (
	roundTrip = 20 * time.Millisecond
	// timeLimit is for each benchmark.
	timeLimit = 45 * time.Minute
)

// benchmark gives a result for each of its keys, in their order.
type benchmark struct {
	keys    []string
	measure func(context.Context, *bench) ([]score.Result, error)
}

// The short ones go first, so that no other's writes are still reaching the disk.
var benchmarks = []benchmark{
	{[]string{"plan_ms"}, measurePlan},
	{[]string{"upload_vs_packer", "upload_of_limit"}, measureUpload},
	{[]string{"windows_requests"}, measureRequests},
	{[]string{"overlap"}, measureOverlap},
	{[]string{"prepare_vs_ansible"}, measureAnsible},
	{[]string{"peak_rss_mib"}, measureMemory},
}

// bench is what one benchmark works with.
type bench struct {
	// kubenode is the command's path. dir is scratch space.
	kubenode, dir string
	log           io.Writer
	meter         *usage.Meter
}

func main() {
	only := flag.String("only", "", "measure only these `KEYS`, with commas, and keep the earlier results of the others")
	output := flag.String("output", "output", "the `FOLDER` for bench.json and the logs")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *only, *output)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run fails for a measurement that failed, and not for a missed target.
func run(ctx context.Context, only, output string) error {
	chosen, err := score.Choose(only)
	if err != nil {
		return err
	}
	path, logs := filepath.Join(output, "bench.json"), filepath.Join(output, "bench-logs")
	results, err := score.Read(path)
	if err = errors.Join(err, os.MkdirAll(logs, 0o755)); err != nil {
		return err
	}
	var failures []error
	for _, each := range benchmarks {
		if !slices.ContainsFunc(each.keys, func(key string) bool { return slices.Contains(chosen, key) }) {
			continue
		}
		name, log := strings.Join(each.keys, " and "), filepath.Join(logs, each.keys[0]+".log")
		fmt.Fprintf(os.Stderr, "bench: measuring %s (%s)\n", name, log)
		measured, where, err := each.run(ctx, log)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s failed: %v\n", name, err)
			failures = append(failures, fmt.Errorf("%s could not be measured: see %s", name, log))
			measured = slices.Repeat([]score.Result{{Error: err.Error()}}, len(each.keys))
		}
		for i, key := range each.keys {
			measured[i].Run = where
			results.Add(key, measured[i])
		}
		if err := results.Write(path); err != nil {
			return err
		}
	}
	fmt.Printf("\n%s\nOn %s. The raw figures are in %s.\n", results.Table(), describeMachine(), path)
	return errors.Join(failures...)
}

func (each benchmark) run(ctx context.Context, logPath string) (_ []score.Result, where score.Run, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return nil, where, err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return nil, where, err
	}
	defer log.Close()
	dir, err := os.MkdirTemp("", "kubenode-bench-")
	if err != nil {
		return nil, where, err
	}
	defer os.RemoveAll(dir)
	// The folder marks our processes, in the one variable that reaches Wine's too.
	searchPath := os.Getenv("PATH")
	defer func() { err = errors.Join(err, os.Setenv("PATH", searchPath)) }()
	if err := errors.Join(os.Setenv("PATH", searchPath+":"+dir), os.Setenv("KUBENODE_CACHE_DIR", filepath.Join(dir, "cache"))); err != nil {
		return nil, where, err
	}
	b := &bench{kubenode: filepath.Join(filepath.Dir(self), "kubenode"), dir: dir, log: log, meter: usage.Start(dir)}
	defer b.meter.Stop()

	where = score.Run{Started: time.Now(), Commit: commit(ctx), Machine: describeMachine(), LoadBefore: load()}
	whole := b.startTiming()
	results, err := each.measure(ctx, b)
	spent := whole()
	where.Seconds, where.CPUSeconds, where.LoadAfter = spent.Seconds, spent.CPUSeconds, load()
	return results, where, err
}

// write makes a scratch file, and returns its path.
func (b *bench) write(name string, content []byte) (string, error) {
	path := filepath.Join(b.dir, name)
	return path, os.WriteFile(path, content, 0o600)
}
