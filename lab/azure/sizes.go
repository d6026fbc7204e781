package azure

type size struct {
	name, generations, architecture, controllers string
	// current is a size with premium disks and spot VMs.
	current bool
	// restriction is "Location", "Zone" or empty.
	restriction string
	// confidential is the kind of a size that runs only confidential VMs.
	confidential string
}

var sizes = []size{
	{"Standard_A2_v2", "V1", "x64", "", false, "", ""},
	{"Standard_D2s_v3", "V1,V2", "x64", "SCSI", true, "", ""},
	{"Standard_D2s_v5", "V1,V2", "x64", "SCSI", true, "", ""},
	{"Standard_D4ps_v5", "V2", "Arm64", "SCSI", true, "", ""},
	{"Standard_D4s_v5", "V1,V2", "x64", "SCSI", true, "Zone", ""},
	{"Standard_D4s_v6", "V2", "x64", "NVMe", true, "", ""},
	{"Standard_DC4as_v5", "V2", "x64", "SCSI", true, "", "SNP"},
	{"Standard_M128s", "V1,V2", "x64", "SCSI", true, "Location", ""},
}

func (c *Cloud) listSizes(r request) (reply, *refusal) {
	var views []object
	if filter := r.URL.Query().Get("$filter"); filter == "" || filter == "location eq '"+Location+"'" {
		for _, size := range sizes {
			views = append(views, size.view())
		}
	}
	return c.page(r, views)
}

func (s size) view() object {
	restrictions := []object{}
	if s.restriction != "" {
		restrictions = append(restrictions, object{"type": s.restriction, "values": []string{Location}, "reasonCode": "NotAvailableForSubscription"})
	}
	current := map[bool]string{true: "True", false: "False"}[s.current]
	var capabilities []object
	for name, value := range map[string]string{
		"HyperVGenerations": s.generations, "CpuArchitectureType": s.architecture, "DiskControllerTypes": s.controllers,
		"PremiumIO": current, "LowPriorityCapable": current, "ConfidentialComputingType": s.confidential,
	} {
		if value != "" {
			capabilities = append(capabilities, object{"name": name, "value": value})
		}
	}
	return object{"resourceType": "virtualMachines", "name": s.name, "locations": []string{Location}, "restrictions": restrictions, "capabilities": capabilities}
}
