package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubenode/packer-plugin-kubenode/internal/imagebuilder"
	"github.com/kubenode/packer-plugin-kubenode/internal/recipe"
	"github.com/kubenode/packer-plugin-kubenode/internal/target"
)

func importCommand() *cobra.Command {
	var from, on string
	var pairs []string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Turn image-builder's var files into a recipe",
		Long: "Turn image-builder's JSON var files into a recipe, on standard output. A later file wins, and --var wins over all.\n" +
			"Standard error names each variable that is not in the recipe, with what to do. No secret is written out.",
		Example: "  kubenode import packer/azure/windows-2022-containerd.json mine.json > node.hcl\n" +
			"  kubenode import mine.json --from windows-2022 --on ami --var kubernetes_semver=v1.35.1",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			result, err := convert(paths, pairs, from, on)
			if err != nil {
				return badInput(err)
			}
			if asJSON {
				return printJSON(cmd, result)
			}
			fmt.Fprint(cmd.ErrOrStderr(), result.Report(imagebuilder.Unneeded, imagebuilder.Secret, imagebuilder.Lost))
			_, err = fmt.Fprint(cmd.OutOrStdout(), result.Recipe)
			return err
		},
	}
	cmd.Flags().StringVar(&from, "from", "", "the `IMAGE` to start from, where the files do not name one")
	cmd.Flags().StringVar(&on, "on", "", "the `TARGET`, where the files do not tell")
	cmd.Flags().StringArrayVar(&pairs, "var", nil, "one of image-builder's variables, as `NAME=VALUE`; repeat for more")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the recipe, and what became of every variable, as JSON")
	return cmd
}

func convert(paths, pairs []string, from, targetName string) (imagebuilder.Result, error) {
	on, err := target.Named(targetName)
	if err != nil {
		return imagebuilder.Result{}, err
	}
	variables, err := imagebuilder.Read(paths, pairs)
	if err != nil {
		return imagebuilder.Result{}, err
	}
	return imagebuilder.Convert(variables, from, on.Platform)
}

// acceptImageBuilder gives a command that runs Packer the flag by which it first imports the variables among Packer's flags.
func acceptImageBuilder(cmd *cobra.Command, s *selection) {
	wanted := cmd.Flags().Bool("image-builder", false, "read -var-file and -var after -- as image-builder's variables")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*wanted || s.on == "" {
			return run(cmd, args)
		}
		dir, err := os.MkdirTemp("", "kubenode-import-*")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		path, flags, err := importForBuild(cmd, dir, args[0], s.on, args[1:])
		if err != nil {
			return badInput(err)
		}
		return run(cmd, append([]string{path}, flags...))
	}
}

// importForBuild writes a recipe into dir from the image and the variables among Packer's flags, puts their secrets into
// the environment, and returns the recipe's path and the other flags. It refuses what would leave something out of the image.
func importForBuild(cmd *cobra.Command, dir, image, on string, flags []string) (path string, rest []string, err error) {
	paths, pairs, rest, err := imagebuilder.SplitFlags(flags)
	if err != nil {
		return "", nil, err
	}
	name := image
	if recipe.IsPath(image) {
		name = strings.TrimSuffix(filepath.Base(image), filepath.Ext(image))
		if image, err = filepath.Abs(image); err != nil {
			return "", nil, err
		}
	}
	result, err := convert(paths, pairs, image, on)
	if err != nil {
		return "", nil, err
	}
	if lost := result.Report(imagebuilder.Lost); lost != "" {
		return "", nil, errors.New(lost + "Remove those variables, or run `kubenode import`, finish its recipe and build that")
	}
	fmt.Fprint(cmd.ErrOrStderr(), result.Report(imagebuilder.Unneeded))
	for variable, value := range result.Environment {
		err = cmp.Or(err, os.Setenv(variable, value))
	}
	path = filepath.Join(dir, name+".hcl")
	return path, rest, cmp.Or(err, os.WriteFile(path, []byte(result.Recipe), 0o600))
}
