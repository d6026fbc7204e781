package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAManifestBeyondItsLimitIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	must(t, os.WriteFile(path, nil, 0o600))
	must(t, os.Truncate(path, maxSize+1))
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Error(err)
	}
}

func FuzzWhatOpensCanBeJudgedAndWritten(f *testing.F) {
	text, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(text)
	f.Add([]byte(`{"format": 1, "evidence": {"booted": true, "join": {}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		path := filepath.Join(t.TempDir(), FileName)
		must(t, os.WriteFile(path, text, 0o600))
		m, err := Read(path)
		if err != nil {
			return
		}
		if m.Lacks() == nil && !m.Evidence.Sealed {
			t.Error("an unsealed image lacks nothing")
		}
		must(t, WriteJUnit(filepath.Dir(path), m.AllChecks(), nil))
	})
}
