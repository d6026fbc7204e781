package azure

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform/pointer"
)

// A base is a version in the staging gallery. Its definition repeats the source's generation, architecture, disk
// controllers and purchase plan, so a VM from it is described as one from the source.

const (
	// basePrefix begins the names of the definitions that hold bases.
	basePrefix = "base-"
	// tagSourceVersion has a base's detailSourceVersion, since the disk of a VM from the base names only the base.
	tagSourceVersion = "kubenode_source_version"
)

func sourceVersionTag(details map[string]string) map[string]string {
	if version := details[detailSourceVersion]; version != "" {
		return map[string]string{tagSourceVersion: version}
	}
	return nil
}

func describeBase(at galleryID, tags map[string]string) platform.Image {
	base := platform.Image{ID: at.id()}
	if version := tags[tagSourceVersion]; version != "" {
		base.Details = map[string]string{detailSourceVersion: version}
	}
	return base
}

func isBase(at galleryID, version *imageVersion) bool {
	return strings.HasPrefix(at.definition, basePrefix) && texts(version.Tags)[platform.TagBase] != ""
}

// appendBase skips a base of another location, where alone it starts VMs. Its key does not tell: the location may come
// from the environment, and a marketplace image has one ID everywhere.
func (d *Driver) appendBase(found []platform.Resource, at galleryID, version *imageVersion) []platform.Resource {
	if requireOurs(version.Tags) != nil || !slices.Contains([]string{"", regionName(pointer.Value(version.Location))}, d.config.Location) {
		return found
	}
	tags := texts(version.Tags)
	return append(found, platform.Resource{Kind: "gallery version", ID: at.id(), Tags: tags, Image: new(describeBase(at, tags))})
}

// baseAt is for a resumed build, where only the disk tells which image it was made from. It returns nil if that is no
// base, and a base without details if that has been deleted.
func (d *Driver) baseAt(ctx context.Context, id string) (*platform.Image, error) {
	at, _ := parseGalleryID(id)
	if !strings.HasPrefix(strings.ToLower(at.definition), basePrefix) {
		return nil, nil
	}
	found, err := d.azure.versions.Get(ctx, at.group, at.gallery, at.definition, at.version, nil)
	if err != nil && !notFound(err) {
		return nil, err
	}
	return new(describeBase(at, texts(found.Tags))), nil
}

// checkBase waits for an update of the base that is under way.
func (d *Driver) checkBase(ctx context.Context, base platform.Image) error {
	at, _ := parseGalleryID(base.ID)
	return d.step(ctx, "reading the base "+base.ID, func(ctx context.Context) error {
		_, err := d.ourVersion(ctx, at)
		if notFound(err) {
			return fmt.Errorf("%w\nThe base is gone: build again, which makes another", explain(err))
		}
		return err
	})
}
