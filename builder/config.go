package builder

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/packer-plugin-sdk/common"

	"github.com/kubenode/packer-plugin-kubenode/internal/boottest"
	"github.com/kubenode/packer-plugin-kubenode/internal/evidence"
	"github.com/kubenode/packer-plugin-kubenode/internal/jointest"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/recipe"
	"github.com/kubenode/packer-plugin-kubenode/internal/target"
)

// Config is what every builder takes.
type Config struct {
	common.PackerConfig `mapstructure:",squash"`
	// A built-in image's name, or a recipe's path.
	Image string `mapstructure:"image" required:"true"`
	// Which of the platform's targets to build, where it has several.
	Target string `mapstructure:"target"`
	// The recipe's settings, as `--set` takes them.
	Settings map[string]string `mapstructure:"settings"`
	// A file from `kubenode lock`. The build takes exactly its downloads, container images and source, and refuses others.
	Lock string `mapstructure:"lock"`
	// A file from `kubenode bundle`. The host brings its contents to the guest, and nothing is downloaded.
	Bundle string `mapstructure:"bundle"`
	// A name for what sets these images apart from others of the same recipe, so that pruning counts them apart.
	Variant string `mapstructure:"variant"`
	// Where the manifest, reports and logs go. Defaults to `output/TARGET-IMAGE`.
	OutputDirectory string `mapstructure:"output_directory"`
	// Marks the manifest as that of a build against stand-ins. It changes nothing else.
	Rehearsal bool `mapstructure:"rehearsal"`
	// The address to reach the guest at, in place of the one that the platform reports, such as a tunnel's. It holds for
	// the boot test's node too.
	GuestHost string `mapstructure:"guest_host"`
	// The port to reach the guest at, in place of the one that the platform reports. For Windows, WinRM must be behind it
	// in the build, and SSH in the boot test.
	GuestPort int `mapstructure:"guest_port"`
	// How long a new machine may take to accept a login, and the boot test's node then to end its first boot. Defaults to
	// `20m`.
	ConnectTimeout time.Duration `mapstructure:"connect_timeout"`
	// Ports on the host's loopback that a Linux guest gets on its own, through SSH: a way to a local mirror.
	HostPorts []int `mapstructure:"host_ports"`
	// Keeps the image without first booting a machine from it. The manifest then has `evidence.booted` false, and
	// publishing needs `--without-evidence`.
	SkipBootTest bool `mapstructure:"skip_boot_test"`
	// Leaves the machine running if the build fails, to look at and to resume on. It costs money until it is removed.
	KeepOnFailure bool `mapstructure:"keep_on_failure"`
	// The ID of a kept machine, to go on from where its build failed. Another failure keeps it again.
	Resume string `mapstructure:"resume"`

	Join jointest.Config `mapstructure:",squash"`
}

func (c *Config) keeps() bool { return c.KeepOnFailure || c.Resume != "" }

func (c *Config) checkKeeping(on target.Target) error {
	switch {
	case !c.keeps():
		return nil
	case on == target.QEMU:
		return errors.New("a machine on qemu ends with its build, so it cannot be kept or resumed. " +
			"To look at it after a failure, give Packer -on-error=ask")
	case c.PackerOnError == "abort" || c.PackerOnError == "run-cleanup-provisioner":
		return fmt.Errorf("-on-error=%s would leave the machine without the record that resuming needs: leave that flag out", c.PackerOnError)
	}
	return nil
}

// plan checks the settings, and plans the build.
func (c *Config) plan(on target.Target) (evidence.Build, error) {
	if c.Image == "" {
		return evidence.Build{}, errors.New(`image is required: a built-in image, such as "windows-2022", or a recipe's path`)
	}
	if err := c.checkKeeping(on); err != nil {
		return evidence.Build{}, err
	}
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, 20*time.Minute)
	for _, port := range append([]int{cmp.Or(c.GuestPort, 1)}, c.HostPorts...) {
		if port < 1 || port > 65535 {
			return evidence.Build{}, fmt.Errorf("guest_port and host_ports take ports from 1 to 65535, not %d", port)
		}
	}
	r, err := recipe.Load(c.Image)
	if err == nil {
		err = r.CheckSupport(on)
	}
	if err != nil {
		return evidence.Build{}, err
	}
	compiled, secrets, err := r.Plan(on, c.Settings)
	if err != nil {
		return evidence.Build{}, err
	}
	if len(c.HostPorts) > 0 && compiled.OS == plan.Windows {
		return evidence.Build{}, errors.New("host_ports needs SSH, and Windows is built over WinRM: give the guest a mirror that it can reach")
	}
	if !c.SkipBootTest {
		if err := boottest.CheckPlan(compiled); err != nil {
			return evidence.Build{}, err
		}
	}
	if c.Join.Wanted() && c.SkipBootTest {
		return evidence.Build{}, errors.New("the join test needs the boot test's node: leave out skip_boot_test or join_kubeconfig")
	}
	if err := c.Join.Prepare(compiled); err != nil {
		return evidence.Build{}, err
	}
	build, err := evidence.NewBuild(compiled, secrets, c.OutputDirectory)
	if err == nil {
		err = build.Hold(c.Lock, c.Bundle)
	}
	return build, err
}
