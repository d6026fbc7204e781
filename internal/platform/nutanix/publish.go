package nutanix

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/pointer"
)

// baseOS is for CAPX's imageLookup. Images that cannot take each other's place differ in it.
func baseOS(p platform.Product) string {
	name := cmp.Or(p.OSName, p.Recipe)
	for _, trait := range []string{p.Flavor, p.Runtime} {
		if !slices.Contains([]string{"", "kubeadm", "containerd"}, trait) {
			name += "-" + trait
		}
	}
	return name
}

// lookupPrefix is CAPX's default format.
func lookupPrefix(p platform.Product) string {
	return strings.TrimSuffix("capx-"+baseOS(p)+"-"+p.Kubernetes, "-") + "-"
}

// Publish implements platform.Publisher.
func (d *Driver) Publish(ctx context.Context, release platform.Release) (platform.Image, error) {
	id, prefix, name := release.Image.ID, lookupPrefix(release.Product), d.config.ImageName
	err := d.step(ctx, "publishing the image "+id, func(ctx context.Context) error {
		now, err := d.readImage(ctx, id)
		if err != nil {
			return err
		}
		tags := readTags(*now.Data.Description)
		if platform.Role(tags[platform.TagRole]) == platform.RolePublished {
			name = cmp.Or(name, pointer.Value(now.Data.Name))
		}
		name = cmp.Or(name, prefix+tags[platform.TagCreated]+"-"+release.Build)
		namesakes, err := d.prism.list(ctx, imagesPath, name)
		if err != nil {
			return err
		}
		if at := slices.IndexFunc(namesakes, func(other entity) bool { return other.ExtID != id }); at >= 0 {
			return fmt.Errorf("the image %s is called %q already, and CAPX refuses a name that two have: set another image_name", namesakes[at].ExtID, name)
		}
		return d.update(ctx, id, name, platform.RolePublished.Tag())
	})
	if err != nil {
		return platform.Image{}, err
	}
	bootType := release.Image.Details["boot_type"]
	published := describeImage(id, name, bootType)
	// CAPX puts the version into a regular expression as it is, where the plus sign of 1.35.7+rke2r1 does not match itself.
	if version := release.Product.Kubernetes; strings.HasPrefix(name, prefix) && version != "" && !strings.Contains(version, "+") {
		published.References = append(published.References, reference("the newest for the machine's Kubernetes version", "imageLookup",
			// CAPX's default ends in -*, which as a regular expression lets 1.36.1 find 1.36.10.
			map[string]any{"baseOS": baseOS(release.Product), "format": "^capx-{{.BaseOS}}-{{.K8sVersion}}-"}, bootType))
	}
	return published, nil
}

// Withdraw implements platform.Publisher. Only a name takes an image out of CAPX's lookup; its UUID stays.
func (d *Driver) Withdraw(ctx context.Context, release platform.Release) error {
	return d.step(ctx, "withdrawing the image "+release.Image.ID, func(ctx context.Context) error {
		return d.update(ctx, release.Image.ID, "kubenode-withdrawn-"+release.Build, platform.RoleWithdrawn.Tag())
	})
}
