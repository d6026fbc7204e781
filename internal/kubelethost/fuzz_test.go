package kubelethost

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func FuzzArguments(f *testing.F) {
	f.Add("--windows_service --cloud-provider external --register-with-taints=a=b:NoSchedule," + cloudTaintKey + "=true:NoSchedule")
	f.Add("--hostname-override")
	f.Fuzz(func(t *testing.T, line string) {
		if strings.Contains(line, "--config") {
			// It would read files of this machine.
			return
		}
		args, _ := Arguments([]string{"--v=2"}, strings.Fields(line), "node")
		if args[0] != "--v=2" || slices.ContainsFunc(args, func(arg string) bool { return flagName(arg) == "windows-service" }) {
			t.Errorf("got %q", args)
		}
		provider, _ := lastValue(args, "cloud-provider")
		if taints, _ := lastValue(args, taintsFlag); provider == "external" && slices.ContainsFunc(strings.Split(taints, ","), isCloudTaint) {
			t.Errorf("the cloud's taint is in %q", args)
		}
	})
}

func FuzzConfig(f *testing.F) {
	dir := f.TempDir()
	text, _ := json.Marshal(Config{Format: configFormat, Kubelet: dir, LogDir: dir, Args: []string{"--v=2"}, WaitFor: []string{dir}})
	f.Add(text)
	f.Add([]byte(`{"kubelet": "C:\k`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if config, err := parseConfig(text); err == nil && (config.Format != configFormat || !filepath.IsAbs(config.Kubelet)) {
			t.Errorf("got %+v", config)
		}
	})
}
