package nssm

import (
	"strings"
	"testing"
)

func FuzzNoArgumentIsIgnored(f *testing.F) {
	for _, line := range []string{"", "Restart kubelet", "stop kubelet confirm", "set kubelet start service_auto_start", "set kubelet AppParameters --v=4"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		c, known := parse(strings.Split(line, " "))
		understood := c.verb + " " + c.service
		if c.startType != "" {
			understood += " start " + c.startType
		}
		if known && !strings.EqualFold(understood, line) {
			t.Errorf("%q was taken for %q", line, understood)
		}
	})
}
