package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kubenode/packer-plugin-kubenode/internal/agent/apply"
	"github.com/kubenode/packer-plugin-kubenode/internal/agent/job"
	"github.com/kubenode/packer-plugin-kubenode/internal/agent/relay"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/fetch"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
)

const (
	// parallelDownloads is more than a built-in image has: a server may limit the speed of each download even on a fast
	// network.
	parallelDownloads = 16
	transferInterval  = 5 * time.Second
)

// downloads fetches in the background, so that files arrive while earlier steps run. Only the worker's goroutine calls it.
type downloads struct {
	ctx     context.Context
	cancel  context.CancelFunc
	home    string
	job     job.Job
	client  *fetch.Client
	slots   *semaphore.Weighted
	running sync.WaitGroup
	started map[string]*download
}

type download struct {
	done chan struct{}
	path string
	err  error
}

func newDownloads(ctx context.Context, home string, j job.Job, client *fetch.Client) *downloads {
	ctx, cancel := context.WithCancel(ctx)
	return &downloads{
		ctx: ctx, cancel: cancel, home: home, job: j, client: client,
		slots: semaphore.NewWeighted(parallelDownloads), started: map[string]*download{},
	}
}

func (d *downloads) start(a plan.Artifact) *download {
	if d.started[a.Key()] == nil {
		// Two URLs with one digest get a file each, since Windows cannot replace a file that is being read.
		one := &download{done: make(chan struct{}), path: filepath.Join(d.home, "downloads", apply.Digest(a.Key()))}
		if d.job.Bundled {
			one.path = d.delivered(a.SHA256)
		}
		rank := len(d.started)
		d.started[a.Key()] = one
		d.running.Go(func() {
			defer close(one.done)
			one.err = d.fetch(a, one.path, rank)
		})
	}
	return d.started[a.Key()]
}

func (d *downloads) fetch(a plan.Artifact, path string, rank int) error {
	if a.SHA256 == "" {
		return fmt.Errorf("%s has no SHA-256 to be checked against", fetch.Name(a.URL))
	}
	if err := d.slots.Acquire(d.ctx, 1); err != nil {
		return err
	}
	defer d.slots.Release(1)
	_, err := fetch.VerifyFile(path, a.SHA256)
	if err != nil && d.job.Bundled {
		return fmt.Errorf("the bundle's %s is missing or damaged: %w", fetch.Name(a.URL), err)
	} else if err != nil {
		err = d.download(a, path, rank)
	}
	if errors.As(err, new(*fetch.MismatchError)) {
		return fmt.Errorf("%w. The server or a proxy sent a different file from the one that the checksum is for", err)
	}
	if status, ok := errors.AsType[*fetch.StatusError](err); ok && (status.Code == http.StatusUnauthorized || status.Code == http.StatusForbidden) {
		return fmt.Errorf("%w. If a login or the URL's signature has expired, give one that outlasts the build", err)
	}
	return err
}

func (d *downloads) download(a plan.Artifact, path string, rank int) error {
	var credentials map[string]fetch.Credentials
	text, err := os.ReadFile(filepath.Join(d.home, job.CredentialsName))
	if err == nil {
		err = json.Unmarshal(text, &credentials)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("reading the downloads' logins: %w", err)
	}
	client := *d.client.WithCredentials(a.URL, credentials[a.Key()])
	client.Rank = rank
	_, err = client.File(d.ctx, a.URL, path, a.SHA256)
	return err
}

func (d *downloads) get(ctx context.Context, a plan.Artifact) (string, error) {
	if early := d.started[a.Key()]; early != nil {
		if path, err := early.await(ctx); err == nil || ctx.Err() != nil {
			return path, err
		}
		// Retry: the download began before the earlier steps ran, and one of them may have installed the server's CA.
		delete(d.started, a.Key())
	}
	return d.start(a).await(ctx)
}

func (one *download) await(ctx context.Context) (string, error) {
	select {
	case <-one.done:
		return one.path, one.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (d *downloads) delivered(sum string) string {
	return filepath.Join(d.home, job.DeliveredName(sum))
}

// relay is nil for an image that the runtime can pull by itself.
func (d *downloads) relay(image *plan.ContainerImage) relay.Source {
	switch {
	case d.job.Bundled || relay.Delivered(d.delivered, image):
		return relay.Files(d.delivered)
	case d.client.Mirror().Private():
		return relay.Forward(d.client, image)
	}
	return nil
}

func (d *downloads) stop() {
	d.cancel()
	d.running.Wait()
}

// reporter turns a download's progress into events.
type reporter struct {
	inform   func(job.Event)
	mutex    sync.Mutex
	reported map[string]time.Time
}

func (r *reporter) Say(format string, args ...any) {
	r.inform(job.Event{Type: job.Output, Text: fmt.Sprintf(format, args...)})
}

func (r *reporter) Warn(format string, args ...any) { r.Say("Warning: "+format, args...) }

func (r *reporter) Transfer(name string, done, total int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.reported == nil {
		r.reported = map[string]time.Time{}
	}
	if done == total || time.Since(r.reported[name]) >= transferInterval {
		r.reported[name] = time.Now()
		r.inform(job.Event{Type: job.Transfer, Text: name, Done: done, Total: total})
	}
}
