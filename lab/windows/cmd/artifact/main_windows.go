// Command artifact stands in for the Windows builds of Kubernetes, the container runtimes and the CNI plugins.
// Publish adds a last line to the program, which says what it is: a name and a version.
package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
)

// revision is nobody's commit.
const revision = "0000000000000000000000000000000000000000"

// programs are the stand-ins with a file of their own, which adds them in init.
var programs = map[string]func(version string, args []string) error{}

func main() {
	name, version, err := identity()
	if err == nil {
		err = run(name, "v"+version, os.Args[1:])
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

func identity() (name, version string, err error) {
	path, err := os.Executable()
	if err != nil {
		return "", "", err
	}
	program, err := os.ReadFile(path)
	name, version, _ = strings.Cut(string(program[bytes.LastIndexByte(program, '\n')+1:]), " ")
	return name, version, err
}

func run(name, version string, args []string) error {
	line := strings.Join(args, " ")
	asked := func(program string, lines ...string) bool { return name == program && slices.Contains(lines, line) }
	switch {
	case programs[name] != nil:
		return programs[name](version, args)
	case name == "containerd":
		return containerd(version, args)
	case name == "kubeadm" && len(args) > 0 && args[0] == "join":
		return kubeadmJoin(args[1:])
	case asked("ctr", "version"):
		return ctrVersion(version)
	case name == "ctr" && len(args) > 1:
		return ctrImages(args)
	case asked("ctr", "--version", "-v"):
		fmt.Println("ctr", containerdModule(version), version)
	case asked("containerd-shim-runhcs-v1", "--version", "-v"):
		fmt.Println(name, "version", version)
	case asked("kubelet", "--version"):
		fmt.Println("Kubernetes", version)
	case asked("kubeadm", "version -o short", "version -o=short", "version --output short", "version --output=short"):
		fmt.Println(version)
	case asked("kubectl", "version --client", "version --client=true"):
		fmt.Printf("Client Version: %s\nKustomize Version: v5.0.0\n", version)
	case asked("host-local", ""), asked("win-bridge", ""), asked("win-overlay", ""):
		fmt.Fprintf(os.Stderr, "CNI %s plugin %s\n", name, version)
	default:
		return fmt.Errorf("unknown flag or command for the lab's stand-in: %q", line)
	}
	return nil
}
