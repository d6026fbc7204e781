package aws_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	lab "github.com/kubenode/packer-plugin-kubenode/internal/lab/aws"
	"github.com/kubenode/packer-plugin-kubenode/internal/lab/guest"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
)

func (f *fixture) bases(t *testing.T, typed set) []platform.Base {
	listed, err := f.driver(t, typed).List(t.Context())
	must(t, err)
	return platform.Bases(listed)
}

func (f *fixture) fromBase(t *testing.T) {
	driver := f.driver(t, set{"kms_key_id": "alias/images", "ami_description": "for 1.36"})
	capture := func(spec platform.Spec) platform.Image {
		must(t, f.lastGuest().PowerOff())
		image, err := driver.Capture(t.Context(), spec)
		must(t, err)
		must(t, driver.Destroy(t.Context(), spec.ID))
		return image
	}
	spec, err := f.preflight(t, driver, "windows-2025", nil)
	must(t, err)
	spec = spec.AsBase("key", "series", time.Now())
	_, err = driver.Launch(t.Context(), spec)
	must(t, err)
	must(t, driver.Retag(t.Context(), capture(spec), platform.FinishedBase(time.Now().Add(time.Hour))))
	bases := f.bases(t, nil)
	if len(bases) != 1 || len(f.bases(t, set{"region": "eu-central-1", "regions": lab.Region})) != 0 {
		t.Fatalf("its own region must list the base, and no other: %+v", bases)
	}
	base := bases[0]
	spread := f.driver(t, set{"regions": "eu-central-1"})
	// This also logs in.
	_, err = spread.List(t.Context())
	must(t, err)
	before := len(f.Hooks().Calls())
	listed, err := platform.ListBases(t.Context(), spread)
	must(t, err)
	// A listing can take several pages.
	calls := slices.Compact(slices.Clone(f.Hooks().Calls()[before:]))
	if len(platform.Bases(listed)) != 1 || !slices.Equal(calls, []string{"DescribeSnapshots", "DescribeImages"}) {
		t.Errorf("a build finds %+v with %v", listed, calls)
	}
	if facts := f.facts(t, base.ID); facts.LaunchedBy != nil || facts.ReadBy != nil || facts.Key != "alias/images" || base.Lookup != platform.NoLookup ||
		f.lookUp(t, lab.Region, "*", platform.Release{Product: spec.Product}) != "" || strings.Contains(f.Last("CreateImage").Get("Description"), "1.36") {
		t.Errorf("the base is %+v, listed as %+v", facts, base)
	}

	spec, err = f.preflight(t, driver, "windows-2025", nil)
	must(t, err)
	spec.Base = base.Image
	at, err := driver.Launch(t.Context(), spec)
	must(t, err)
	f.wantSent(t, "RunInstances", set{"ImageId": base.ID, "KeyName": "", "MetadataOptions.HttpTokens": "required"})
	machine := f.lastGuest()
	if scripts := machine.Scripts(); at.Port != 5986 || string(machine.Disk) != guest.FakeDisk || len(scripts) != 1 || !strings.Contains(scripts[0].Text, "FromBase64String") {
		t.Errorf("at %v, EC2Launch ran %v", at, scripts)
	}
	// Deregistering an AMI does not affect its instances: see DeregisterImage in the SDK.
	must(t, driver.DeleteImage(t.Context(), *base.Image))
	if facts := f.facts(t, capture(spec).ID); facts.SizeGiB != 40 || facts.Key != "alias/images" {
		t.Errorf("the AMI is %+v", facts)
	}
	_, err = driver.Launch(t.Context(), spec)
	wantError(t, err, "the base is gone")
}
