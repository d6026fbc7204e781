package site_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/kubenode/packer-plugin-kubenode/internal/nodes/site"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/target"
	"github.com/kubenode/packer-plugin-kubenode/lab/vsphere"
)

func TestVSphereContract(t *testing.T) {
	runWrapped(t, "vsphere", vsphere.Start, nil, texts{"VSPHERE_WINDOWS_TEMPLATE": "none"})
}

func TestVSphereResolution(t *testing.T) {
	c := installOn(t, "vsphere", vsphere.Start)
	own := c.cloud.Environment()
	built := platform.Image{ID: "/DC0/vm/" + clusterName + "/" + vsphere.BuiltTemplate, Details: texts{"template_uuid": "its-own"}}
	failureDomain := func(in *site.Inputs) {
		withoutMachines(in)
		in.Facts.PlatformSpec = fmt.Appendf(nil, `{"vsphere":{"failureDomains":[{"server":"127.0.0.1","topology":{"datacenter":"DC0",`+
			`"computeCluster":"/DC0/host/DC0_C0","datastore":"/DC0/datastore/LocalDS_0","networks":[%q]}}]}}`, vsphere.Network)
	}
	c.wantResolutions(t, map[string]resolution{
		"the MachineSet's template": {want: texts{
			"vsphere_template": "/windows-2022", "first_boot": "sysprep", "memory_mib": "16384", "disk_size_gib": "128",
			"folder": "/DC0/vm/" + clusterName, "network": vsphere.PortGroup, "resource_pool": "/DC0/host/DC0_C0/Resources",
		}},
		"no set of that year": {version: "2025", wantError: "VSPHERE_WINDOWS_TEMPLATE"},
		"a template":          {variables: texts{"VSPHERE_WINDOWS_TEMPLATE": "windows-2025"}, want: texts{"vsphere_template": "/windows-2025", "memory_mib": "8192"}},
		"a Linux template":    {variables: texts{"VSPHERE_WINDOWS_TEMPLATE": "debian-12"}, wantError: "its guest OS is"},
		"one of kubenode's":   {variables: texts{"VSPHERE_WINDOWS_TEMPLATE": vsphere.BuiltTemplate}, want: texts{"first_boot": "cloudbase-init"}},
		"a manifest":          {change: withManifest(target.OVA, built, nil), want: texts{"vsphere_template": built.ID, "first_boot": "cloudbase-init"}},
		"without cloudbase":   {change: withManifest(target.OVA, built, map[string]any{"cloudbase_init": false}), want: texts{"first_boot": "sysprep"}},
		"only an OVA":         {change: withManifest(target.OVA, platform.Image{ID: "a.ova"}, nil), wantError: "deploy its OVA"},
		"another datacenter":  {variables: texts{"VSPHERE_DATACENTER": "DC9"}, wantError: "DC9"},
		"a small disk":        {variables: texts{"VSPHERE_DISK_SIZE_GB": "1"}, wantError: "cannot shrink"},
		"one address for all": {settings: texts{"ip_address": "127.0.0.9/24"}, wantError: "ip_address is for builds"},
		"no Machines":         {change: failureDomain, variables: texts{"VSPHERE_WINDOWS_TEMPLATE": "windows-2022"}, want: texts{"network": vsphere.Network}},
		"no Secret":           {change: withoutSecrets, wantError: "Set VSPHERE_USER"},
		"variables":           {change: withoutSecrets, variables: texts{"VSPHERE_USER": own["VSPHERE_USERNAME"], "VSPHERE_PASSWORD": own["VSPHERE_PASSWORD"]}, want: texts{"cpus": "4"}},
		"a wrong password":    {variables: texts{"VSPHERE_USER": "me", "VSPHERE_PASSWORD": "wrong"}, wantError: "logging in"},
		"another vCenter":     {settings: texts{"vcenter_server": strings.Replace(c.installed.Settings["vcenter_server"], "127.0.0.1", "localhost", 1)}, wantError: `no key "localhost.username"`},
		"no trust bundle":     {change: func(in *site.Inputs) { clear(storeOf(in).ConfigMaps) }, wantError: "ca_file or vcenter_thumbprint"},
	})
}

func TestVSphereWorkers(t *testing.T) {
	c := installOn(t, "vsphere", vsphere.Start)
	lab := c.cloud.(*vsphere.Cloud)
	t.Run("kubenode's template, and variables", func(t *testing.T) {
		spec := workerOf(t, "built", 0)
		worker := c.start(t, resolution{variables: texts{
			"VSPHERE_WINDOWS_TEMPLATE": vsphere.BuiltTemplate, "VSPHERE_NUM_CPUS": "6", "VSPHERE_MEMORY_MB": "4096", "VSPHERE_DISK_SIZE_GB": "9",
		}}, spec)
		vms, err := lab.VMs()
		if err != nil {
			t.Fatal(err)
		}
		vm := vms[spec.Name].Config
		disk := object.VirtualDeviceList(vm.Hardware.Device).SelectByType((*types.VirtualDisk)(nil))[0].(*types.VirtualDisk)
		if vm.Hardware.NumCPU != 6 || vm.Hardware.MemoryMB != 4096 || disk.CapacityInKB != 9<<20 || !object.OptionValueList(vm.ExtraConfig).IsTrue("disk.EnableUUID") {
			t.Errorf("the VM has %d processors, %d MiB and %d KiB, or no disk UUIDs", vm.Hardware.NumCPU, vm.Hardware.MemoryMB, disk.CapacityInKB)
		}
		if strings.Contains(vm.Annotation, platform.TagBuild) {
			t.Errorf("it has its template's tags: %s", vm.Annotation)
		}
		if err := lab.AddVM("its-clone", false, types.VirtualMachineConfigSpec{Annotation: vm.Annotation}); err != nil {
			t.Fatal(err)
		}
		c.wantListed(t, spec.Batch, worker)
	})
	t.Run("look-ups", func(t *testing.T) {
		c.wantNoLookUps(t, "CreateContainerView", "FindByInventoryPath", "RetrieveServiceContent")
	})
}
