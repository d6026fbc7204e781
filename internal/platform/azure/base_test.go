package azure

import (
	"maps"
	"strings"
	"testing"
	"time"

	lab "github.com/kubenode/packer-plugin-kubenode/internal/lab/azure"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan/target"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
)

func (b *build) bases(t *testing.T) []platform.Base {
	t.Helper()
	listed, err := b.List(t.Context())
	must(t, err)
	return platform.Bases(listed)
}

// makeBase returns the base as another process finds it.
func (b *build) makeBase(t *testing.T) platform.Base {
	t.Helper()
	b.spec.UsesBase = true
	b.spec = b.spec.AsBase("key", "series", built)
	must(t, b.Retag(t.Context(), b.release(t).Image, platform.FinishedBase(built.Add(time.Hour))))
	bases := b.cloud.newBuild(t, nil).bases(t)
	if len(bases) != 1 {
		t.Fatalf("the bases are %+v", bases)
	}
	return bases[0]
}

func TestAnImageFromABaseIsLikeOneFromTheSource(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options lab.Options
		adjust  func(*testCloud, *Config)
		recipe  string
		set     map[string]string
		// inVM is what the request for a VM from the base must hold.
		inVM string
	}{
		"VHD":              {adjust: func(_ *testCloud, c *Config) { c.BlobName = "mine.vhd" }},
		"an unread source": {options: oneGroup},
		"a larger disk":    {options: withoutStorage, adjust: func(_ *testCloud, c *Config) { c.DiskSizeGiB = 64 }, inVM: `"diskSizeGB":64`},
		"Trusted Launch":   {options: withoutStorage, adjust: func(_ *testCloud, c *Config) { trusted(c) }, inVM: trustedProfile},
		"a key":            {options: withoutStorage, adjust: func(cloud *testCloud, c *Config) { c.DiskEncryptionSetID = cloud.AddKey(lab.Location) }, inVM: "diskEncryptionSets"},
		"a plan on arm64":  {options: withoutStorage, recipe: "rocky-9", set: map[string]string{"architecture": "arm64"}, inVM: `"publisher":"resf"`},
		"generation 1": {options: withoutStorage, recipe: "windows-2022", set: map[string]string{
			"azure_image": "MicrosoftWindowsServer:windowsserver2022:2022-datacenter-core-smalldisk:latest",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud := startCloud(t, c.options)
			first := cloud.newBuild(t, func(config *Config) {
				if c.adjust != nil {
					c.adjust(cloud, config)
				}
			})
			newBuild := func() *build {
				b := cloud.newBuild(t, nil)
				if b.config = first.config; c.recipe != "" {
					b.useRecipe(t, c.recipe, c.set)
				}
				return b
			}
			plain := newBuild().release(t).Image
			must(t, first.DeleteImage(t.Context(), plain))

			base := newBuild().makeBase(t)
			definition, _, _ := strings.Cut(base.ID, "/versions/")
			wantText(t, base.ID, "/galleries/kubenode_staging/images/base-")
			wantEqual(t, "the definition's latest", cloud.Lookup(definition, lab.Location), "")
			wantEqual(t, "the base's lookup", base.Lookup, platform.NoLookup)

			b := newBuild()
			b.spec.Base = base.Image
			at, err := b.launch(t.Context())
			must(t, err)
			wantText(t, cloud.LatestVM(), base.ID, c.inVM)
			machine := cloud.latest.Load()
			wantEqual(t, "the port, growth and way in", []any{at.Port, machine.spec.ExtraDiskGiB, machine.script+string(machine.spec.UserData) != ""}, []any{b.spec.Port(), 0, true})

			// A managed disk is a copy, so the base can go while its machine runs.
			must(t, b.DeleteImage(t.Context(), *base.Image))
			image, err := b.capture(t.Context())
			must(t, err)
			must(t, b.Destroy(t.Context(), b.spec.ID))
			if !maps.Equal(image.Details, plain.Details) {
				t.Errorf("from the base: %v\nfrom the source: %v", image.Details, plain.Details)
			}
			b.spec.Base = nil
			b.bootNode(t, image)
			cloud.wantNothingTemporary(t)
		})
	}
}

// A resumed build has no Spec.Base, and the disk names the base where it would name the source.
func TestAResumedBuildDoesNotRecordItsBaseAsItsSource(t *testing.T) {
	t.Parallel()
	cloud := startCloud(t, oneGroup)
	base := cloud.newBuild(t, nil).makeBase(t)
	for _, want := range []string{lab.NewestVersion, ""} {
		b := cloud.newBuild(t, nil)
		b.spec.Base = base.Image
		_, err := b.launch(t.Context())
		must(t, err)
		if want == "" {
			must(t, b.DeleteImage(t.Context(), *base.Image))
		}
		b.spec.Base = nil
		image, err := b.capture(t.Context())
		must(t, err)
		must(t, b.Destroy(t.Context(), b.spec.ID))
		wantEqual(t, "the source's version", image.Details[detailSourceVersion], want)
	}
}

func TestABaseServesOneLocationAndSkipsTheRecycleBin(t *testing.T) {
	t.Parallel()
	cloud := startCloud(t, withoutStorage)
	cloud.EnableSoftDelete()
	base := cloud.newBuild(t, nil).makeBase(t)
	for location, want := range map[string]int{"northeurope": 0, "": 1} {
		wantEqual(t, "the bases in "+location, len(cloud.newBuild(t, func(c *Config) { c.Location = location }).bases(t)), want)
	}
	b := cloud.newBuild(t, nil)
	must(t, b.DeleteImage(t.Context(), *base.Image))
	wantEqual(t, "the recycle bin", cloud.RecycleBin(), []string(nil))

	b.spec.Base = base.Image
	_, err := b.launch(t.Context())
	wantError(t, err, "The base is gone")
	cloud.wantNothingTemporary(t)
}

func TestVHDBuildsUseTheStagingGalleryOnlyForBases(t *testing.T) {
	t.Parallel()
	cloud := startCloud(t, lab.Options{})
	cloud.newBuild(t, func(c *Config) { c.Target, c.StorageAccount, c.BlobEndpoint = target.AzureSIG, "", "" }).release(t)
	listed, err := cloud.newBuild(t, nil).List(t.Context())
	must(t, err)
	wantEqual(t, "what azure-vhd lists of azure-sig's", len(listed), 0)

	cloud.AddTeam()
	b := cloud.newBuild(t, func(c *Config) { c.GalleryResourceGroup, c.StagingGalleryName = "platform-team", "team" })
	_, err = b.preflight(t)
	must(t, err)
	b.spec.UsesBase = true
	_, err = b.preflight(t)
	wantError(t, err, "is shared (Groups)", "staging_gallery_name")
}
