package apply

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/internal/agent/machine"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
)

// unitProperties are as systemd names them.
type unitProperties map[string]string

func showUnit(ctx context.Context, name string) (unitProperties, error) {
	shown, err := machine.Process{Timeout: 2 * time.Minute, Args: []string{
		"systemctl", "show", "--property=LoadState,UnitFileState,ActiveState,NeedDaemonReload", name,
	}}.Check(ctx)
	unit := unitProperties{}
	for line := range strings.Lines(shown) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		unit[key] = value
	}
	return unit, err
}

func (u unitProperties) start() string {
	switch u["UnitFileState"] {
	case "enabled", "alias":
		return plan.StartAutomatic
	case "masked":
		return plan.StartDisabled
	}
	return plan.StartManual
}

func isTimer(name string) bool { return strings.HasSuffix(name, ".timer") }

// QueryService asks systemd.
func QueryService(ctx context.Context, name string) (ServiceState, error) {
	unit, err := showUnit(ctx, name)
	if err == nil && isTimer(name) && unit["LoadState"] == "loaded" {
		// systemd may not have reloaded since the timer was masked. This reads the disk, and fails for most answers.
		var onDisk machine.Exit
		onDisk, err = machine.Process{Timeout: 2 * time.Minute, Args: []string{"systemctl", "is-enabled", name}}.Run(ctx)
		if machine.LastLines(onDisk.Tail, 1) == "masked" {
			unit["UnitFileState"] = "masked"
		}
	}
	return ServiceState{Exists: unit["LoadState"] != "not-found", Running: unit["ActiveState"] == "active", Start: unit.start()}, err
}

// checkDefinition has nothing to do on Linux, where a file resource holds the unit.
func checkDefinition(*plan.Service, ServiceState) error { return nil }

func (g *Guest) changeService(ctx context.Context, r *plan.Service) (err error) {
	var state ServiceState
	// Masking is the same from any state.
	if r.Start != "" && r.Start != plan.StartDisabled {
		state, err = QueryService(ctx, r.Name)
	}
	// A timer that is masked while it runs ends as failed.
	if err == nil && r.Running != nil && !*r.Running {
		err = g.systemctl(ctx, r.Name, "stop")
	}
	starts := r.Running != nil && *r.Running
	if err == nil && r.Start != "" && r.Start != state.Start {
		err = g.changeStart(ctx, r.Name, state.Start, r.Start)
	} else if err == nil && starts {
		// systemd starts a loaded unit as it last read it. NeedDaemonReload would miss a new folder of drop-ins, since
		// it looks only in those that systemd has listed (unit_file_find_dirs in src/shared/dropin.c).
		err = g.reloadUnits(ctx)
	}
	if err == nil && starts {
		err = g.systemctl(ctx, r.Name, "start")
	}
	if err != nil {
		return err
	}
	return g.Check(ctx, r)
}

// changeStart has systemd read all unit files again only where an outdated view of this one would matter. That
// runs every generator, and takes longer than all else here. A unit that nothing refers to is read anew at each query.
// From version 255 on, systemd asks for a reload after any such change (unit_file_state_outdated in src/core/unit.c).
func (g *Guest) changeStart(ctx context.Context, name, from, to string) error {
	switch {
	case to == plan.StartDisabled && isTimer(name):
		// No socket, bus or device starts a timer, so the mask can wait for the next reload or boot.
		return g.systemctl(ctx, name, "mask", "--no-reload")
	case to == plan.StartDisabled:
		return g.systemctl(ctx, name, "mask")
	case from == plan.StartDisabled:
		if err := g.systemctl(ctx, name, "unmask"); err != nil {
			return err
		}
	}
	verb := map[string]string{plan.StartAutomatic: "enable", plan.StartManual: "disable"}[to]
	if err := g.systemctl(ctx, name, verb, "--no-reload"); err != nil {
		return err
	}
	unit, err := showUnit(ctx, name)
	if err != nil || unit["LoadState"] == "loaded" && unit["NeedDaemonReload"] == "no" && unit.start() == to {
		return err
	}
	return g.reloadUnits(ctx)
}

func (g *Guest) reloadUnits(ctx context.Context) error {
	return g.run(ctx, 5*time.Minute, "systemctl", "daemon-reload")
}

func (g *Guest) systemctl(ctx context.Context, name string, args ...string) error {
	err := g.run(ctx, 5*time.Minute, slices.Concat([]string{"systemctl"}, args, []string{name})...)
	if err != nil {
		// The unit's own log holds the cause. Failing to read it must not hide the first error.
		_ = g.run(ctx, time.Minute, "journalctl", "--no-pager", "--lines=30", "--unit", name)
	}
	return err
}
