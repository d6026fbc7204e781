package aws

import (
	"context"
	"errors"
	"net/url"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform/pointer"
)

// List implements platform.Driver. Images come from the build's region, from those of the setting regions, and from
// all that they were published in. A captured AMI comes after its copies, since it alone records where they are.
func (d *Driver) List(ctx context.Context) (all []platform.Resource, err error) {
	if err := d.connect(ctx); err != nil {
		return nil, err
	}
	err = d.step(ctx, "listing what kubenode made", func(ctx context.Context) error {
		home := d.login.home
		temporary, err := d.listTemporary(ctx)
		if err != nil {
			return err
		}
		images, err := listImages(ctx, home)
		if err != nil {
			return err
		}
		regions := slices.Clone(d.config.Regions)
		for _, image := range images {
			regions = append(regions, recordedRegions(image.Tags)...)
		}
		for _, name := range otherRegions(regions, home.name) {
			copies, err := listImages(ctx, d.login.in(name))
			if err != nil {
				return err
			}
			// A base is never copied, and belongs to the builds of its own region.
			all = append(all, slices.DeleteFunc(copies, func(r platform.Resource) bool { return r.Tags[platform.TagBase] != "" })...)
		}
		all = slices.Concat(temporary, all, images)
		return nil
	})
	return all, err
}

// ListBases implements platform.BaseLister. It asks only EC2, in the build's own region.
func (d *Driver) ListBases(ctx context.Context) (images []platform.Resource, err error) {
	if err := d.connect(ctx); err != nil {
		return nil, err
	}
	err = d.step(ctx, "listing kubenode's AMIs", func(ctx context.Context) (err error) {
		images, err = listImages(ctx, d.login.home)
		return err
	})
	return images, err
}

var allTemporary = []types.Filter{filter("tag:"+platform.TagRole, string(platform.RoleTemporary))}

func (d *Driver) listTemporary(ctx context.Context) (all []platform.Resource, _ error) {
	add := func(k kind, found []resource) {
		for _, each := range found {
			tags := fromTags(each.tags)
			if parsed, ours := platform.ReadTags(tags); ours && parsed.Role == platform.RoleTemporary && !each.gone {
				all = append(all, platform.Resource{Kind: k.name, ID: each.id, Tags: tags})
			}
		}
	}
	for _, k := range kinds {
		found, err := k.list(ctx, d.login.home, allTemporary)
		if err != nil {
			return nil, err
		}
		add(k, found)
	}
	for _, k := range userDataKinds {
		found, err := d.listIfPossible(ctx, k)
		if err != nil {
			return nil, err
		}
		add(k, found)
	}
	return all, nil
}

// listIfPossible is for the services that only the boot test of Linux needs. It ignores a service that denies access or
// cannot be reached, since a build cannot have created anything there either.
func (d *Driver) listIfPossible(ctx context.Context, k kind) ([]resource, error) {
	found, err := k.list(ctx, d.login.home, allTemporary)
	if _, unreachable := errors.AsType[*url.Error](err); unreachable && ctx.Err() == nil {
		d.report.Warn("Skipping any %s that a boot test left: %v", k.name, err)
		return nil, nil
	}
	if isDenied(err) {
		return nil, nil
	}
	return found, err
}

// listImages includes each snapshot that has outlived its AMI.
func listImages(ctx context.Context, r region) (all []platform.Resource, _ error) {
	marked := filter("tag:"+platform.TagFormat, platform.TagFormatVersion)
	// Snapshots go first, so that the AMI of a new one is not missed.
	snapshots, err := r.ourSnapshots(ctx, marked)
	if err != nil {
		return nil, err
	}
	images, err := r.ourImages(ctx, marked)
	if err != nil {
		return nil, err
	}
	add := func(kind, id string, tags map[string]string) {
		all = append(all, platform.Resource{Kind: kind + " in " + r.name, ID: id, Tags: tags, Image: new(describe(r, id, tags[tagAMI]))})
	}
	for _, snapshot := range snapshots {
		tags := fromTags(snapshot.Tags)
		if !slices.ContainsFunc(images, func(image types.Image) bool { return pointer.Value(image.Name) == tags[tagAMI] }) {
			add("snapshot", pointer.Value(snapshot.SnapshotId), tags)
		}
	}
	for _, staged := range []bool{false, true} {
		for _, image := range images {
			if isStaged(pointer.Value(image.Name)) == staged {
				add("AMI", pointer.Value(image.ImageId), fromTags(image.Tags))
				if winsLookup(image, images) {
					all[len(all)-1].Lookup = platform.PatchLookup
				}
			}
		}
	}
	return all, nil
}

// otherRegions returns the other regions, in order and each once.
func otherRegions(regions []string, home string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(regions))), func(name string) bool { return name == home })
}
