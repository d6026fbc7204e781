package site_test

import (
	"strings"
	"testing"

	"github.com/kubenode/packer-plugin-kubenode/internal/nodes/site"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/target"
	"github.com/kubenode/packer-plugin-kubenode/lab/nutanix"
)

func TestNutanixContract(t *testing.T) {
	runWrapped(t, "nutanix", nutanix.Start, nil, texts{"NUTANIX_WINDOWS_IMAGE": "none"})
}

func TestNutanixResolution(t *testing.T) {
	c := installOn(t, "nutanix", nutanix.Start)
	own := c.cloud.Environment()
	built := platform.Image{ID: "windows-2022", Details: texts{"boot_type": "uefi"}}
	withLogin := func(text string) func(*site.Inputs) {
		return func(in *site.Inputs) {
			storeOf(in).Secrets["openshift-machine-api/nutanix-credentials"]["credentials"] = []byte(text)
		}
	}
	c.wantResolutions(t, map[string]resolution{
		"the MachineSet's image": {want: texts{
			"nutanix_image": clusterName + "-windows-2022", "first_boot": "cloudbase-init", "cluster": nutanix.ClusterID, "cpus": "2", "memory_mib": "8192", "disk_size_gib": "125",
		}},
		"no set of that year":  {version: "2025", wantError: "NUTANIX_WINDOWS_IMAGE"},
		"a year's image":       {version: "2025", variables: texts{"NUTANIX_2025_IMAGE_NAME": "windows-2025"}, want: texts{"nutanix_image": "windows-2025", "first_boot": "sysprep"}, wantSaid: "first_boot=cloudbase-init"},
		"the general image":    {variables: texts{"NUTANIX_2022_IMAGE_NAME": "none", "NUTANIX_WINDOWS_IMAGE": "windows-2019"}, want: texts{"nutanix_image": "windows-2019"}},
		"a manifest":           {change: withManifest(target.Nutanix, built, nil), want: texts{"boot_type": "uefi", "first_boot": "cloudbase-init"}},
		"without cloudbase":    {change: withManifest(target.Nutanix, built, map[string]any{"cloudbase_init": false}), want: texts{"first_boot": "sysprep"}},
		"an unknown boot":      {settings: texts{"first_boot": "ignition"}, wantError: "sysprep or cloudbase-init"},
		"another cluster":      {variables: texts{"NUTANIX_CLUSTER_UUID": "00061de6-0000-4000-8000-000000000002"}, wantError: "no subnet of other"},
		"a small disk":         {variables: texts{"NUTANIX_DISK_SIZE_GB": "10"}, wantError: "at least 40"},
		"no Machines":          {change: withoutMachines, variables: texts{"NUTANIX_WINDOWS_IMAGE": "windows-2022"}, wantError: "--set cluster="},
		"no Secret":            {change: withoutSecrets, wantError: "Set NUTANIX_USERNAME"},
		"variables":            {change: withoutSecrets, variables: own, want: texts{"cluster": nutanix.ClusterID}},
		"a wrong password":     {variables: texts{"NUTANIX_USERNAME": "builder", "NUTANIX_PASSWORD": "wrong"}, wantError: "401"},
		"a broken Secret":      {change: withLogin(own["NUTANIX_PASSWORD"]), wantError: "holds no login"},
		"an API key":           {change: withLogin(`[{"type":"api_key","data":{"prismCentral":{"apiKey":"` + c.cloud.(*nutanix.Cloud).APIKey + `"}}}]`), want: texts{"cpus": "2"}},
		"the ConfigMap's host": {change: func(in *site.Inputs) { in.Facts.PlatformSpec = nil }, want: texts{"endpoint": "127.0.0.1"}},
		"no trust bundle":      {change: func(in *site.Inputs) { clear(storeOf(in).ConfigMaps) }, wantError: "set ca_file"},
	})
}

func TestNutanixWorkers(t *testing.T) {
	c := installOn(t, "nutanix", nutanix.Start)
	lab := c.cloud.(*nutanix.Cloud)
	t.Run("a stock image, and variables", func(t *testing.T) {
		spec := workerOf(t, "stock", 0)
		c.start(t, resolution{variables: texts{
			"NUTANIX_WINDOWS_IMAGE": "windows-2022", "NUTANIX_NUM_CPUS": "3", "NUTANIX_CORES_PER_VCPU": "2", "NUTANIX_MEMORY_MB": "4096", "ENVIRONMENT_TAG": "test",
		}}, spec)
		vm := lab.VM(spec.Name)
		if *vm.NumSockets != 3 || *vm.NumCoresPerSocket != 2 || *vm.MemorySizeBytes != 4<<30 || !strings.Contains(*vm.Description, `Environment: "test"`) {
			t.Errorf("the VM has %d x %d cores and %d bytes: %s", *vm.NumSockets, *vm.NumCoresPerSocket, *vm.MemorySizeBytes, *vm.Description)
		}
	})
	t.Run("a twin goes, and a clone stays", func(t *testing.T) {
		spec := workerOf(t, "twin", 0)
		worker := c.start(t, resolution{}, spec)
		lab.AddVM(spec.Name, *lab.VM(spec.Name).Description)
		lab.AddVM("its-clone", *lab.VM(spec.Name).Description)
		c.wantListed(t, spec.Batch, worker)
		if again := c.start(t, resolution{}, spec); again != worker {
			t.Errorf("%+v became %+v", worker, again)
		}
		if err := c.fleet(t, resolution{}).Remove(t.Context(), spec.Batch, spec.Name); err != nil || lab.VM(spec.Name).Name != nil || lab.VM("its-clone").Name == nil {
			t.Errorf("the wrong VMs are left: %v", err)
		}
	})
	t.Run("look-ups", func(t *testing.T) {
		c.wantNoLookUps(t, "GetClusterById", "GetSubnetById", "ListImages", "GetImageById")
	})
}
