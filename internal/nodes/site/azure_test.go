package site_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/kubenode/packer-plugin-kubenode/internal/bootstrap"
	"github.com/kubenode/packer-plugin-kubenode/internal/nodes/site"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/target"
	"github.com/kubenode/packer-plugin-kubenode/lab/azure"
)

func TestAzureContract(t *testing.T) {
	runWrapped(t, "azure", azure.StartSIG, nil, texts{"AZURE_WINDOWS_SKU": "2022-none"})
}

func TestAzureResolution(t *testing.T) {
	c := installOn(t, "azure", azure.StartSIG)
	lab := c.cloud.(*azure.Cloud)
	team := lab.AddTeam()
	own := texts{"ARM_CLIENT_ID": lab.Identity.ClientID, "ARM_CLIENT_SECRET": lab.Identity.Secret, "ARM_TENANT_ID": lab.Identity.TenantID}
	workloadIdentity := func(in *site.Inputs) {
		storeOf(in).Secrets = map[string]map[string][]byte{"openshift-machine-api/azure-cloud-credentials": {
			"azure_client_id": []byte("the-operator's"), "azure_federated_token_file": []byte("/var/run/secrets/openshift/serviceaccount/token"),
		}}
	}
	const stock = "MicrosoftWindowsServer:"
	c.wantResolutions(t, map[string]resolution{
		"the MachineSet's image": {want: texts{
			"azure_image": stock + "windowsserver2022:2022-datacenter:" + azure.NewestVersion, "vm_size": "Standard_D2s_v3", "login": "secret",
			"resource_group": clusterName + "-rg", "subnet_id": clusterName + "-vnet/subnets/" + clusterName + "-worker-subnet",
		}},
		"no MachineSet":       {change: withoutWindowsSets, want: texts{"azure_image": stock + "windowsserver2022:2022-datacenter-smalldisk:"}},
		"2019 beats a set":    {version: "2019", want: texts{"azure_image": stock + "WindowsServer:2019-datacenter-smalldisk:"}},
		"a year's version":    {version: "2025", variables: texts{"AZURE_2025_IMAGE_VERSION": "20348.2700.240905"}, want: texts{"azure_image": "2025-datacenter-smalldisk:20348.2700.240905"}},
		"the general version": {variables: texts{"AZURE_2022_IMAGE_VERSION": "1.2.3", "AZURE_WINDOWS_IMAGE_VERSION": "20348.2700.240905"}, want: texts{"azure_image": ":20348.2700.240905"}},
		"a SKU":               {variables: texts{"AZURE_WINDOWS_SKU": "2025-datacenter-core-g2"}, want: texts{"azure_image": ":2025-datacenter-core-g2:"}},
		"a SKU of other year": {version: "2019", variables: texts{"AZURE_WINDOWS_SKU": "2025-datacenter"}, wantError: "leave out one"},
		"a manifest":          {change: withManifest(target.AzureSIG, platform.Image{ID: team.Private + "/images/windows/versions/1.9.0"}, nil), want: texts{"azure_image": "/versions/1.9.0"}},
		"an unpublished VHD":  {change: withManifest(target.AzureVHD, platform.Image{ID: lab.URL() + "/a.vhd"}, nil), wantError: "kubenode publish"},
		"a set's own image":   {change: withAzureImageID("/resourceGroups/platform-team/providers/Microsoft.Compute/images/base"), want: texts{"azure_image": team.ManagedImage}},
		"a size":              {variables: texts{"AZURE_INSTANCE_SIZE": "Standard_D4s_v5", "AZURE_DISK_SIZE_GB": "200"}, want: texts{"vm_size": "D4s_v5", "disk_size_gib": "200"}},
		"no such size":        {variables: texts{"AZURE_INSTANCE_SIZE": "Huge"}, wantError: "no such size"},
		"a disk with a unit":  {variables: texts{"AZURE_DISK_SIZE_GB": "200GB"}, wantError: "AZURE_DISK_SIZE_GB"},
		"a handler":           {variables: texts{"AZURE_VM_EXTENSION_HANDLER_VERSION": "new"}, wantError: "two numbers"},
		"another prefix":      {variables: texts{"ARM_RESOURCE_PREFIX": "other"}, wantError: "other-vnet"},
		"another group":       {variables: texts{"ARM_RESOURCEGROUP": "other"}, wantError: "no resource group other"},
		"another subnet":      {settings: texts{"subnet_id": team.Subnet}, wantSaid: "join no load balancer"},
		"a build's setting":   {settings: texts{"gallery_name": "x"}, wantError: "gallery_name is for builds"},
		"no Machines":         {change: withoutMachines, want: texts{"subnet_id": "-worker-subnet", "location": azure.Location}},
		"no Secret":           {change: withoutSecrets, wantError: "kube-system/azure-credentials"},
		"ARM variables":       {change: withoutSecrets, variables: own, want: texts{"subscription_id": lab.SubscriptionID}},
		"a wrong ARM secret":  {variables: texts{"ARM_CLIENT_ID": lab.Identity.ClientID, "ARM_CLIENT_SECRET": "wrong"}, wantError: "logging in"},
		"half an ARM login":   {variables: texts{"ARM_CLIENT_ID": "mine"}, wantSaid: "Only one of"},
		"workload identity":   {change: workloadIdentity, variables: own, want: texts{"login": "secret"}},
		"Azure Stack":         {change: func(in *site.Inputs) { in.Facts.PlatformStatus = []byte(`{"azure":{"cloudName":"AzureStackCloud"}}`) }, wantError: "AzureStackCloud"},
	})
	t.Run("workload identity and the user's login", func(t *testing.T) {
		for name, value := range lab.Environment() {
			t.Setenv(name, value)
		}
		c.wantResolutions(t, map[string]resolution{"found": {change: workloadIdentity, wantSaid: "the login is your own"}})
	})
}

func withAzureImageID(id string) func(*site.Inputs) {
	return func(in *site.Inputs) {
		in.Facts.WindowsSets[0].ProviderSpec = json.RawMessage(`{"image":{"resourceID":"` + id + `"}}`)
	}
}

func TestAzureWorkers(t *testing.T) {
	c := installOn(t, "azure", azure.StartSIG)
	lab := c.cloud.(*azure.Cloud)
	t.Run("variables reach the VM", func(t *testing.T) {
		spec := workerOf(t, "sized", 0)
		spec.User = "Administrator"
		worker := c.start(t, resolution{variables: texts{"AZURE_DISK_SIZE_GB": "200", "ENVIRONMENT_TAG": "test"}}, spec)
		if vm := lab.LatestVM(); !strings.Contains(vm, `"diskSizeGB":200`) || !strings.Contains(givenTo(&c.guests, spec.Name), bootstrap.GrowDisk) || lab.Tags(worker.ID)["Environment"] != "test" {
			t.Errorf("the VM is %s", vm)
		}
	})
	t.Run("a stopped worker is only started", func(t *testing.T) {
		spec := workerOf(t, "parked", 0)
		worker := c.start(t, resolution{}, spec)
		lab.Park(worker.ID)
		stopped := worker
		stopped.Complete = false
		c.wantListed(t, spec.Batch, stopped)
		runs := lab.Calls(azure.CreateExtension)
		c.wantListed(t, spec.Batch, c.start(t, resolution{}, spec))
		if lab.Calls(azure.CreateExtension) != runs {
			t.Error("its bootstrap ran again")
		}
	})
	t.Run("a failed bootstrap is told, and runs again", func(t *testing.T) {
		spec := workerOf(t, "failed", 0)
		lab.Fail(azure.CreateExtension, azure.Fault{Timing: azure.Late, Times: 1, Message: "No OpenSSH for " + spec.Bootstrap})
		if _, err := c.fleet(t, resolution{}).Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "No OpenSSH for <redacted>") {
			t.Errorf("got %v", err)
		}
		c.start(t, resolution{}, spec)
	})
	t.Run("a reserved interface is outwaited", func(t *testing.T) {
		spec := workerOf(t, "kept", 0)
		c.start(t, resolution{}, spec)
		lab.Fail(azure.DeleteInterface, azure.Fault{Code: "NicReservedForAnotherVm", Times: 2})
		err := c.fleet(t, resolution{}).Remove(t.Context(), spec.Batch, spec.Name)
		if err != nil || slices.ContainsFunc(lab.Resources(), func(id string) bool { return strings.Contains(id, spec.Name) }) {
			t.Errorf("left %v: %v", lab.Resources(), err)
		}
	})
	t.Run("look-ups", func(t *testing.T) {
		c.wantNoLookUps(t, "GetToken", "ListSizes", "ListImages", "GetImage", "ListVMs", "ListInterfaces", "GetGroup")
	})
}
