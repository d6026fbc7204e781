package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubenode/packer-plugin-kubenode/internal/packerrun"
)

func buildCommand() *cobra.Command {
	cmd := packerCommand("build", "Build, validate, seal and capture an image")
	cmd.Example = "  kubenode build debian-12 --on qemu\n" +
		"  kubenode build windows-2022 --on azure-vhd --set location=westeurope --set storage_account=images\n" +
		"  kubenode build ./node.hcl --on qemu -- -on-error=ask"
	return cmd
}

func validateCommand() *cobra.Command {
	cmd := packerCommand("validate", "Check the recipe and the target's settings with Packer, without an account")
	cmd.Example = "  kubenode validate windows-2022 --on azure-sig --set location=westeurope"
	return cmd
}

func packerCommand(verb, short string) *cobra.Command {
	var s selection
	var lockPath, bundlePath string
	cmd := &cobra.Command{
		Use:   verb + " IMAGE --on TARGET [-- PACKER_FLAG...]",
		Short: short,
		Args:  oneImage,
		RunE: func(cmd *cobra.Command, args []string) error {
			if s.on == "" {
				return errNoTarget
			}
			for name, path := range map[string]string{"lock": lockPath, "bundle": bundlePath} {
				if cmd.Flags().Changed(name) && path == "" {
					// A script's unset variable must not turn into a build without a lock.
					return errors.New("--" + name + " needs a file")
				} else if path != "" {
					s.set = append(s.set, name+"="+path)
				}
			}
			p, err := s.plan(args[0])
			if err != nil {
				return err
			}
			if p.template == nil {
				return p.unsupported
			}
			return packerrun.Run{
				Verb: verb, Template: p.template, Image: args[0], Values: p.values, Flags: args[1:],
				Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
			}.Do(cmd.Context())
		},
	}
	s.addFlags(cmd)
	cmd.Flags().StringVar(&lockPath, "lock", "", "take exactly what this `FILE` from kubenode lock names, and refuse all else")
	cmd.Flags().StringVar(&bundlePath, "bundle", "", "take every download from this `FILE` from kubenode bundle")
	cmd.Flags().StringVar(&s.template, "template", "", "a Packer template `FILE` in place of the target's own, e.g. with more provisioners")
	acceptImageBuilder(cmd, &s)
	return cmd
}
