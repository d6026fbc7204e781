package nssm

import (
	"context"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/mgr"

	"github.com/kubenode/packer-plugin-kubenode/internal/kubelethost/winservice"
)

const usage = `This is not NSSM. It answers only:
  nssm start|stop|restart|status SERVICE
  nssm set SERVICE start SERVICE_AUTO_START|SERVICE_DELAYED_AUTO_START|SERVICE_DEMAND_START|SERVICE_DISABLED
The kubelet's flags are in kubeadm-flags.env and kubelet-host.json. For anything else use sc.exe, or install NSSM.`

var startTypes = map[string]uint32{
	autoStart: mgr.StartAutomatic, delayedStart: mgr.StartAutomatic, demandStart: mgr.StartManual, disabled: mgr.StartDisabled,
}

var stateNames = map[svc.State]string{
	svc.Stopped: "SERVICE_STOPPED", svc.StartPending: "SERVICE_START_PENDING", svc.StopPending: "SERVICE_STOP_PENDING",
	svc.Running: "SERVICE_RUNNING", svc.ContinuePending: "SERVICE_CONTINUE_PENDING",
	svc.PausePending: "SERVICE_PAUSE_PENDING", svc.Paused: "SERVICE_PAUSED",
}

// Run carries out a command line, whose words may be in any letter case.
func Run(ctx context.Context, args []string, out io.Writer) error {
	c, known := parse(args)
	if !known {
		return fmt.Errorf("%q is not supported, and nothing was changed.\n%s", strings.Join(args, " "), usage)
	}
	service, err := winservice.Open(c.service)
	if err != nil {
		return err
	}
	defer service.Close()
	switch c.verb {
	case "set":
		return service.SetStart(startTypes[c.startType], c.startType == delayedStart)
	case "start":
		return service.Start(ctx)
	case "stop":
		return service.Stop(ctx)
	case "restart":
		return service.Restart(ctx)
	}
	state, err := service.State()
	if err == nil {
		fmt.Fprintf(out, "%s\r\n", stateNames[state])
	}
	return err
}
