package nssm

import (
	"slices"
	"strings"
)

const (
	autoStart    = "SERVICE_AUTO_START"
	delayedStart = "SERVICE_DELAYED_AUTO_START"
	demandStart  = "SERVICE_DEMAND_START"
	disabled     = "SERVICE_DISABLED"
)

type command struct{ verb, service, startType string }

func parse(args []string) (c command, known bool) {
	if len(args) < 2 {
		return c, false
	}
	c = command{verb: strings.ToLower(args[0]), service: args[1]}
	if len(args) == 4 && c.verb == "set" && strings.EqualFold(args[2], "start") {
		c.startType = strings.ToUpper(args[3])
		return c, slices.Contains([]string{autoStart, delayedStart, demandStart, disabled}, c.startType)
	}
	return c, len(args) == 2 && slices.Contains([]string{"start", "stop", "restart", "status"}, c.verb)
}
