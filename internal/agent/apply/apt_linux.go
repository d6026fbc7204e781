package apply

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/internal/base/wait"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
)

// apt is the package manager of Debian and Ubuntu.
type apt struct{ guest *Guest }

func (apt) installed(ctx context.Context) (all []installedPackage, err error) {
	out, err := query(ctx, "dpkg-query", "--show", `--showformat=${db:Status-Status} ${Package} ${Version} ${Architecture} ${Provides}\n`)
	for line := range strings.Lines(out) {
		// Among the names that it provides are their versions, in brackets, which equal no name.
		if f := strings.Fields(strings.ReplaceAll(line, ",", " ")); len(f) >= 4 && f[0] == "installed" {
			all = append(all, installedPackage{name: f[1], spellings: []string{f[1], f[1] + ":" + f[3]}, versions: f[2:3], provides: f[4:]})
		}
	}
	return all, err
}

func (apt) inFile(ctx context.Context, path string) (string, error) {
	return query(ctx, "dpkg-deb", "--show", "--showformat=${Package}=${Version}", path)
}

func (a apt) install(ctx context.Context, names, sources []string) error {
	// Without Pattern-Only, a name that apt lacks and that has a . or + would be a regular expression.
	install := append([]string{"-o", "APT::Cmd::Pattern-Only=true", "--allow-downgrades", "install"}, names...)
	if len(sources) == 0 {
		return a.get(ctx, nil, install)
	}
	if err := checkSources("apt-get", "deb", sources); err != nil {
		return err
	}
	return inScratchFolder(func(private, cache string) error {
		list := filepath.Join(private, "sources.list")
		if err := errors.Join(os.WriteFile(list, []byte(strings.Join(sources, "\n")+"\n"), 0o600),
			os.MkdirAll(filepath.Join(cache, "lists/partial"), 0o755), os.MkdirAll(filepath.Join(cache, "archives/partial"), 0o755)); err != nil {
			return err
		}
		return a.get(ctx, []string{"-o", "Dir::Etc::SourceList=" + list, "-o", "Dir::Etc::SourceParts=/dev/null",
			"-o", "Dir::State::Lists=" + filepath.Join(cache, "lists"), "-o", "Dir::Cache=" + cache}, install)
	})
}

func (a apt) upgrade(ctx context.Context) error {
	// Ubuntu gives a phased update to some machine IDs, which would make it a matter of chance.
	return a.get(ctx, nil, []string{"-o", "APT::Get::Never-Include-Phased-Updates=true", "dist-upgrade"})
}

// get updates the lists, and then runs the command.
func (a apt) get(ctx context.Context, options, command []string) error {
	get := append([]string{"apt-get", "--quiet", "--yes", "-o", "Acquire::Retries=5", "-o", "Acquire::Languages=none"}, options...)
	if err := a.run(ctx, 15*time.Minute, slices.Concat(get, []string{"update", "--error-on=any"})...); err != nil {
		return err
	}
	// With a terminal, dpkg would print a line for each twentieth of its database.
	return a.run(ctx, time.Hour, slices.Concat(get, []string{"-o", "DPkg::Use-Pty=false"},
		[]string{"-o", "DPkg::Options::=--force-confdef", "-o", "DPkg::Options::=--force-confold", "--no-install-recommends"}, command)...)
}

var aptIsBusy = regexp.MustCompile(`Could not get lock|locked by another process`)

// run waits while a cloud's agent or a timer uses apt. apt itself can wait for only one of its three locks.
func (a apt) run(ctx context.Context, timeout time.Duration, args ...string) error {
	for deadline := time.Now().Add(10 * time.Minute); ; {
		err := a.guest.runPackageManager(ctx, timeout, args...)
		if err == nil || !aptIsBusy.MatchString(err.Error()) || time.Now().After(deadline) {
			return err
		}
		if err := wait.Sleep(ctx, 3*time.Second); err != nil {
			return err
		}
	}
}

func (apt) held(ctx context.Context) (names []string, err error) {
	out, err := query(ctx, "dpkg-query", "--show", `--showformat=${db:Status-Want} ${Package}\n`)
	for line := range strings.Lines(out) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "hold "); ok {
			names = append(names, name)
		}
	}
	return names, err
}

func (a apt) setHold(ctx context.Context, names []string, hold bool) error {
	command := "unhold"
	if hold {
		command = "hold"
	}
	return a.run(ctx, 10*time.Minute, append([]string{"apt-mark", command}, names...)...)
}

func (apt) layout() repositoryLayout {
	return repositoryLayout{
		folder: "/etc/apt/sources.list.d", extensions: []string{".list", ".sources"}, mainFile: "/etc/apt/sources.list",
		keyFolder: "/etc/apt/keyrings", binaryKeys: true,
	}
}

func (apt) describe(r *plan.PackageRepository, keyPath string) (plan.RepositoryFile, error) {
	address, user, password := r.Address()
	if user+password != "" {
		// Unlike auth.conf, a URL can hold any character.
		address = strings.Replace(address, "://", "://"+strings.ReplaceAll(url.QueryEscape(user)+":"+url.QueryEscape(password), "+", "%20")+"@", 1)
	}
	suites := "/"
	if len(r.Suites) > 0 {
		suites = strings.Join(r.Suites, " ")
	}
	text := fmt.Sprintf("Types: deb\nURIs: %s\nSuites: %s\n", address, suites)
	if len(r.Components) > 0 {
		text += "Components: " + strings.Join(r.Components, " ") + "\n"
	}
	if keyPath != "" {
		text += "Signed-By: " + keyPath + "\n"
	}
	if r.Trusted {
		text += "Trusted: yes\n"
	}
	return plan.RepositoryFile{Name: r.Name + ".sources", Content: text, BuildOnly: r.IsBuildOnly()}, nil
}
