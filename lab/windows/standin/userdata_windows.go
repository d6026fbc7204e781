package standin

import (
	"bytes"
	"encoding/base64"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sys/windows"

	"github.com/kubenode/packer-plugin-kubenode/lab/windows/state"
)

// cloudConfig is as much of the format as the lab knows.
type cloudConfig struct {
	Files []userFile `yaml:"write_files"`
	Users []struct {
		Name, Groups string
		Keys         []string `yaml:"ssh_authorized_keys"`
	}
	Commands []string `yaml:"runcmd"`
}

type userFile struct {
	Path, Content, Encoding, Permissions string
	// Owner is ignored, as cloudbase-init ignores it.
	Owner  string
	Append bool
}

var (
	hostNameVariable = regexp.MustCompile(`\{\{ *(v1|ds\.meta_data)\.local_hostname( or "")? *\}\}`)
	otherJinja       = regexp.MustCompile(`\{[{%#].{0,40}`)
)

func (c *cloudbase) runUserData() (bool, error) {
	text, isTemplate := bytes.CutPrefix(c.metadata.UserData, []byte("## template: jinja\n"))
	if isTemplate {
		text = hostNameVariable.ReplaceAllLiteral(text, []byte(c.metadata.HostName))
		if other := otherJinja.Find(text); other != nil {
			return false, notModelled("the Jinja " + string(other))
		}
	}
	if len(text) == 0 {
		return false, nil
	} else if !bytes.HasPrefix(text, []byte("#cloud-config")) {
		return false, notModelled("user data other than cloud-config")
	}
	var config cloudConfig
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&config); err != nil {
		return false, err
	}
	for _, file := range config.Files {
		if err := file.write(); err != nil {
			return false, err
		}
	}
	for _, user := range config.Users {
		err := errors.Join(
			withState(func(s *state.System) error { putAccount(s, user.Name, user.Groups).Enabled = true; return nil }),
			writeFiles(map[string]string{`C:\users\` + user.Name + `\.ssh\authorized_keys`: strings.Join(user.Keys, "\r\n") + "\r\n"}))
		if err != nil {
			return false, err
		}
	}
	return false, c.runCommands(config.Commands)
}

func (f userFile) write() (err error) {
	content := []byte(f.Content)
	if f.Encoding == "base64" {
		content, err = base64.StdEncoding.DecodeString(f.Content)
	} else if f.Encoding != "" {
		err = notModelled("the encoding " + f.Encoding)
	}
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(f.Path), 0o755)); err != nil {
		return err
	}
	if f.Append {
		return appendFile(f.Path, string(content))
	}
	return os.WriteFile(f.Path, content, 0o644)
}

// runCommands makes one batch file of them. How it ends is only logged.
func (c *cloudbase) runCommands(commands []string) error {
	const batch = `C:\windows\temp\user-data.cmd`
	if err := os.WriteFile(batch, []byte("rem cmd\r\n"+strings.Join(commands, "\r\n")+"\r\n"), 0o644); err != nil {
		return err
	}
	defer os.Remove(batch)
	cmd := exec.Command(`C:\windows\system32\cmd.exe`, "/c", batch) //nolint:noctx // cloudbase-init sets no limit.
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		return err
	}
	c.log("DEBUG", "User_data stdout:\r\n%s", output)
	c.log("INFO", "User_data script ended with return code: %d", cmd.ProcessState.ExitCode())
	return nil
}
