package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// Files stand for the cluster: a test writes the token that it accepts, and reads the name that joined.
const (
	kubeadmTokenFile = `C:\lab-kubeadm-token`
	kubeadmNodeFile  = `C:\lab-kubeadm-node`
)

// kubeadmJoin, like the real one, copies the token for the kubelet, and removes the copy only as it succeeds.
func kubeadmJoin(args []string) error {
	flags := flag.NewFlagSet("join", flag.ContinueOnError)
	path, name := flags.String("config", "", ""), flags.String("node-name", "", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var config struct {
		Discovery struct {
			BootstrapToken struct{ Token string } `yaml:"bootstrapToken"`
		}
		NodeRegistration struct{ Name string } `yaml:"nodeRegistration"`
	}
	text, readErr := os.ReadFile(*path)
	accepted, clusterErr := os.ReadFile(kubeadmTokenFile)
	if err := errors.Join(readErr, clusterErr, yaml.Unmarshal(text, &config)); err != nil {
		return err
	}
	if *name == "" {
		*name = config.NodeRegistration.Name
	}
	const copied = `C:\etc\kubernetes\bootstrap-kubelet.conf`
	token := config.Discovery.BootstrapToken.Token
	if err := errors.Join(os.MkdirAll(filepath.Dir(copied), 0o755), os.WriteFile(copied, []byte("token: "+token), 0o644)); err != nil {
		return err
	}
	if token != string(accepted) {
		return fmt.Errorf("the lab's cluster has no token %s", token)
	}
	return errors.Join(os.Remove(copied), os.WriteFile(kubeadmNodeFile, []byte(*name), 0o644))
}
