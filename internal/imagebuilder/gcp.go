package imagebuilder

import (
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/target"
)

func gcpRules() rules {
	return rules{
		"project_id":            place("project", text),
		"zone":                  place("zone", text),
		"machine_type":          place("machine_type", text),
		"disk_type":             place("disk_type", text),
		"disk_size":             place("disk_size_gib", number),
		"service_account_email": place("service_account", text),
		"use_internal_ip":       place("no_public_address", boolean),
		"image_name":            place("image_name", text),
		"image_family":          place("image_family", text),
		"source_image_family":   unlessEmpty(gcpSource),

		"disable_default_service_account": unneeded("the VM has no service account unless service_account names one"),
		"encrypted":                       unneeded("Compute Engine encrypts every disk"),
	}
}

// gcpSource looks in the project of the base image's own family.
func gcpSource(c *conversion, name string, v value) {
	project, _, _ := strings.Cut(c.baseSetting(target.GCE, "gcp_image"), "/")
	c.set("gcp_image", text, value(project)+"/family/"+v, name)
}
