package azure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"

	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform/pointer"
)

// A login with rights on one group may start a VM from the marketplace, but may not read about the image
// (Azure/vagrant-azure#164). The build then learns what the source was from the VM's disk, and records it in its image.

// detailSourceVersion is the version that an unread source turned out to be.
const detailSourceVersion = "source_version"

// isOffered is true of the sources that are read through the subscription, and not through a resource group.
func isOffered(image plan.AzureImage) bool {
	return image.ID == "" || sharedID.MatchString(image.ID) || communityID.MatchString(image.ID)
}

func isUnread(source platform.Source) bool { return source.Details[detailGeneration] == "" }

func (d *Driver) unreadSource(spec platform.Spec, image plan.AzureImage) (platform.Source, error) {
	if image.ID == "" {
		image.Version = cmp.Or(image.Version, "latest")
	}
	_, inGallery, _ := strings.Cut(strings.ToLower(image.ID), "/versions/")
	if spec.SourceOnly && meansLatest(image.Version+inGallery) {
		return platform.Source{}, fmt.Errorf("this login may not read %s, and so cannot tell which version is the latest: name a version in azure_image, "+
			"or give the login the action that docs/platforms/azure.md lists for that kind of source", sourceID(image))
	}
	d.report.Warn("This login may not read %s, so it is not checked in advance. If it has a purchase plan, set purchase_plan", sourceID(image))
	details := map[string]string{detailArchitecture: string(architectures[cmp.Or(spec.Product.Arch, plan.AMD64)])}
	return platform.Source{ID: sourceID(image), Details: details, Locked: plan.Source{Azure: &image}}, d.addPurchasePlan(details)
}

// detailsFromDisk completes those of an unread source.
func (d *Driver) detailsFromDisk(ctx context.Context, spec platform.Spec) (map[string]string, error) {
	details := maps.Clone(spec.Source.Details)
	err := d.step(ctx, "reading the OS disk", func(ctx context.Context) error {
		reply, err := d.azure.disks.Get(ctx, d.group(spec.ID), diskName(spec.ID), nil)
		disk := pointer.Value(reply.Properties)
		can, made := pointer.Value(disk.SupportedCapabilities), pointer.Value(disk.CreationData)
		details[detailGeneration] = string(cmp.Or(pointer.Value(disk.HyperVGeneration), armcompute.HyperVGenerationV1))
		if can.DiskControllerTypes != nil {
			details[detailControllers] = *can.DiskControllerTypes
		}
		if pointer.Value(can.AcceleratedNetwork) {
			details[detailAccelerated] = "True"
		}
		from := pointer.Value(cmp.Or(made.GalleryImageReference, made.ImageReference))
		base := spec.Base
		if base == nil && err == nil {
			base, err = d.baseAt(ctx, pointer.Value(from.ID))
		}
		if base != nil {
			maps.Copy(details, base.Details)
		} else if id := cmp.Or(from.ID, from.SharedGalleryImageID, from.CommunityGalleryImageID); id != nil {
			details[detailSourceVersion] = path.Base(*id)
		}
		return err
	})
	return details, err
}

// asCaptured gives an unread source the details that its image has recorded.
func asCaptured(source platform.Source, image platform.Image) platform.Source {
	if isUnread(source) {
		source.Details = maps.Clone(image.Details)
		delete(source.Details, "location")
		delete(source.Details, "size_bytes")
	}
	return source
}
