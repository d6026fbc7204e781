package machine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/internal/agent/machine"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/tools"
)

func stillOpen(t *testing.T) *os.File {
	t.Helper()
	script, err := os.OpenFile(filepath.Join(t.TempDir(), "script"), os.O_CREATE|os.O_WRONLY, 0o700)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = script.Close() })
	if _, err := script.WriteString("#!/bin/sh\necho ran\n"); err != nil {
		t.Fatal(err)
	}
	return script
}

func TestAProgramRunsOnceItsWriterLetsGo(t *testing.T) {
	tools.Need(t, "/bin/sh")
	script := stillOpen(t)
	time.AfterFunc(200*time.Millisecond, func() { _ = script.Close() })
	shown, err := machine.Process{Args: []string{script.Name()}, Timeout: time.Minute}.Check(t.Context())
	if err != nil || shown != "ran\n" {
		t.Errorf("got %q, %v", shown, err)
	}
}

func TestAProgramThatStaysOpenForWritingFailsAtItsTimeout(t *testing.T) {
	_, err := machine.Process{Args: []string{stillOpen(t).Name()}, Timeout: time.Second}.Check(t.Context())
	if err == nil || !strings.Contains(err.Error(), "open for writing") {
		t.Errorf("got %v", err)
	}
}

func TestAStepsProgramComesBeforeTheDownloads(t *testing.T) {
	tools.Need(t, "nice")
	// The machine itself tells whether this user may raise a priority. If not, the program must run all the same.
	own, err := exec.CommandContext(t.Context(), "sh", "-c", `nice -n "$((-10 - $(nice)))" nice 2>/dev/null`).Output()
	if err != nil {
		t.Fatal(err)
	}
	shown, err := machine.Process{Timeout: time.Minute, Args: []string{
		"sh", "-c", `until [ "$(nice)" = "$1" ]; do sleep 0.05; done; nice`, "-", strings.TrimSpace(string(own)),
	}}.Check(t.Context())
	if err != nil || shown != string(own) {
		t.Errorf("got %q, %v, want %q", shown, err, own)
	}
}
