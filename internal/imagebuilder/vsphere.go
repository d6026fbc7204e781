package imagebuilder

import "github.com/kubenode/packer-plugin-kubenode/internal/plan"

func vsphereRules() rules {
	return rules{
		"vcenter_server": place("vcenter_server", text),
		"username":       place("vcenter_username", text),
		"password":       login("VSPHERE_PASSWORD"),
		"datacenter":     place("datacenter", text),
		"cluster":        unlessEmpty(vsphereCompute),
		"resource_pool":  unlessEmpty(vsphereCompute),
		"host":           place("esxi_host", text),
		"datastore":      place("datastore", text),
		"folder":         place("folder", text),
		"network":        place("network", text),
		"template":       setting("vsphere_template", text),
		"cpu":            place("cpus", number),
		"memory":         place("memory_mib", number),
		"disk_size":      unlessEmpty(vsphereDisk),

		"create_snapshot":     place("template_snapshot", boolean),
		"convert_to_template": unlessEmpty(vsphereFormats),
		"insecure_connection": unneeded("vCenter's certificate is always checked. If no trusted authority signed it, set ca_file or VSPHERE_TLS_THUMBPRINT"),
		"linked_clone":        unneeded("the build makes a full clone"),

		"cpu_cores firmware vmx_version disk_controller_type disk_thin_provisioned network_card": unneeded(fromTemplate),
	}
}

const fromTemplate = "the hardware is that of the template that vsphere_template names"

// vsphereCompute finds a pool below its cluster, as Packer's builder does.
func vsphereCompute(c *conversion, name string, v value) {
	switch cluster, pool := c.get("cluster"), c.get("resource_pool"); {
	case cluster == "" || pool == "":
		c.place(name, text, v, name)
	case pool[0] == '/':
		c.place("resource_pool", text, pool, "cluster", "resource_pool")
	default:
		c.place("resource_pool", text, cluster+"/Resources/"+pool, "cluster", "resource_pool")
	}
}

func vsphereDisk(c *conversion, name string, v value) {
	if c.base.OS == plan.Windows {
		c.note(name, Unneeded, fromTemplate)
	} else {
		c.place("disk_size_gib", dividedBy(1024), v, name)
	}
}

// vsphereFormats leaves vCenter a VM either way, since that is what image-builder does and what publishing needs.
func vsphereFormats(c *conversion, name string, v value) {
	if v.isOff() {
		c.note(name, Unneeded, `a build leaves an OVA and a template. For the OVA alone, set formats = ["ova"]`)
	} else {
		c.place("formats", commaList, "ova,template", name)
	}
}
