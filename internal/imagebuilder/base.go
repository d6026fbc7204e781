package imagebuilder

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/recipe"
	"github.com/kubenode/packer-plugin-kubenode/internal/target"
)

// identity is the variables that name the system.
var identity = []string{"build_name", "distribution", "distribution_version", "distro_name", "distro_version"}

func (c *conversion) chooseBase(given string) (err error) {
	name := func(variables ...string) string {
		var parts []string
		for _, variable := range variables {
			// A template that cannot be read names nothing.
			part, _ := c.actual.expand(variable)
			parts = append(parts, part)
		}
		return builtinNamed(strings.Join(parts, "-"))
	}
	named := cmp.Or(name("distribution", "distribution_version"), name("distro_name", "distro_version"), name("build_name"))
	if c.from = cmp.Or(given, named); c.from == "" {
		return errors.New("the files name no system that kubenode has an image of. Add the file that sets build_name, or give --from with one of " +
			strings.Join(recipe.Builtins(), ", "))
	}
	if c.base, err = recipe.Load(c.from); err != nil {
		return err
	}
	if named != "" && !recipe.IsPath(c.from) && named != c.from {
		return fmt.Errorf("the files are for %s, and not for %s. Leave out the file that sets build_name, or name the same image", named, c.from)
	}
	return nil
}

// baseSetting is empty where the base image has no such text, or cannot be planned as it is.
func (c *conversion) baseSetting(on target.Target, name string) string {
	p, _, err := c.base.Plan(on, nil)
	if err != nil {
		return ""
	}
	text, _ := p.Settings[name].(string)
	return text
}

// builtinNamed finds the image in a name such as windows-2022-containerd-cvm, ubuntu-24.04 or rockylinux-9.
func builtinNamed(name string) string {
	name = strings.NewReplacer(".", "", "rockylinux", "rocky").Replace(strings.ToLower(name))
	for _, image := range recipe.Builtins() {
		if strings.Contains("-"+name+"-", "-"+image+"-") {
			return image
		}
	}
	return ""
}

// platform is the one whose own variables are set, and empty if there is none.
func (v Variables) platform() (string, error) {
	found := map[string]bool{}
	for name, text := range v {
		if owners := platformsOf(name); len(owners) == 1 && text != "" {
			found[owners[0]] = true
		}
	}
	switch names := slices.Sorted(maps.Keys(found)); len(names) {
	case 0:
		return "", nil
	case 1:
		return names[0], nil
	default:
		return "", fmt.Errorf("the files have variables for %s. Choose with --on TARGET", strings.Join(names, " and "))
	}
}
