package nutanix_test

import (
	"regexp"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nutanix/ntnx-api-golang-clients/vmm-go-client/v4/models/vmm/v4/content"

	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
)

func TestOnlyAPublishedImageIsLookedUp(t *testing.T) {
	f := start(t)
	d := f.driver(set{"boot_type": "secure-boot"})
	// CAPX matches its format anywhere in a name. This is looser than its default.
	lookup := regexp.MustCompile(`windows-2022-?v?1.36.1-*`)
	wantFound := func(release platform.Release, want bool) {
		t.Helper()
		f.cloud.EditImage(release.Image.ID, func(image *content.Image) {
			if lookup.MatchString(*image.Name) != want {
				t.Errorf("the lookup should find %q: %t", *image.Name, want)
			}
		})
	}
	release := f.build(d)
	wantFound(release, false)
	published, err := f.driver(nil).Publish(t.Context(), release)
	f.must(err)
	wantFound(release, true)
	if diff := cmp.Diff([]map[string]any{
		{"bootType": "uefi", "image": map[string]any{"type": "uuid", "uuid": release.Image.ID}},
		{"bootType": "uefi", "imageLookup": map[string]any{"baseOS": "windows-2022", "format": "^capx-{{.BaseOS}}-{{.K8sVersion}}-"}},
	}, []map[string]any{published.References[0].Spec, published.References[1].Spec}); diff != "" {
		t.Error(diff)
	}
	f.must(d.Withdraw(t.Context(), release))
	wantFound(release, false)

	release.Product.Runtime = "docker"
	_, err = d.Publish(t.Context(), release)
	f.must(err)
	wantFound(release, false)

	f.must(d.Withdraw(t.Context(), release))
	release.Product.Runtime, release.Product.Flavor, release.Product.Kubernetes = "containerd", "rke2", "1.36.1+rke2r1"
	published, err = d.Publish(t.Context(), release)
	f.must(err)
	wantFound(release, false)
	if len(published.References) != 1 {
		t.Errorf("no lookup can find a version with a plus sign: %+v", published.References)
	}
}

func TestAChosenNameMustBeFree(t *testing.T) {
	f := start(t)
	release := f.build(f.driver(nil))
	_, err := f.driver(set{"image_name": "debian-12"}).Publish(t.Context(), release)
	wantError(t, err, "set another image_name")
	for _, more := range []set{{"image_name": "Kim's node"}, nil} {
		published, err := f.driver(more).Publish(t.Context(), release)
		if err != nil || published.Details["name"] != "Kim's node" || len(published.References) != 1 {
			t.Errorf("with %v, got %+v: %v", more, published, err)
		}
	}
}
