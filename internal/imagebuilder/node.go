package imagebuilder

import (
	"fmt"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
)

const useSteps = "Ansible does not run here. Write what it does as steps of the recipe (file, download, registry, feature, script...): docs/recipes.md"

// nodeRules are for what is the same on every platform.
func nodeRules() rules {
	return rules{
		strings.Join(identity, " "): func(c *conversion, name string, _ value) { c.note(name, Carried, "from") },

		"kubernetes_semver":     setting("kubernetes", version),
		"kubernetes_cni_semver": setting("cni_plugins", version),
		"containerd_version":    setting("containerd", version),
		"crictl_version":        setting("crictl", version),
		"runc_version":          forLinux(setting("runc", version)),

		"containerd_sha256_windows":      setting("containerd_sha256", text),
		"containerd_additional_settings": setting("containerd_drop_ins", dropIn),

		`kubernetes_base_url runtime containerd_url containerd_image_pull_progress_timeout pause_image ssh_source_url
		http_proxy https_proxy cloudbase_init_version`: same(text),
		"prepull disable_hypervisor debug_tools cloudbase_real_time_clock_utc netbios_host_name_compatibility": same(boolean),
		"windows_updates_kbs windows_updates_categories":                                                       same(spaceList),
		`additional_debug_files no_proxy wire_server_users cloudbase_plugins cloudbase_plugins_unattend
		cloudbase_metadata_services cloudbase_metadata_services_unattend`: same(commaList),

		// Empty turns these off.
		"cloudbase_logging_serial_port": exactly("cloudbase_logging_serial_port", text),
		"gmsa_keyvault_url":             exactly("gmsa_keyvault_url", text),
		"cloudbase_init_url":            cloudbaseInit,

		"arch distro_arch kubernetes_goarch": unlessEmpty(architecture),
		"unattend_timezone":                  unlessEmpty(timeZone),

		"load_additional_components additional_registry_images additional_url_images additional_executables": componentSwitch,

		"additional_registry_images_list":         component("additional_registry_images", "additional_registry_images", commaList),
		"additional_url_images_list":              component("additional_url_images", "additional_url_images", commaList),
		"additional_executables_list":             component("additional_executables", "additional_executables", commaList),
		"additional_executables_destination_path": component("additional_executables", "additional_executables_destination_path", text),

		`custom_role custom_role_names node_custom_roles_pre node_custom_roles_post node_custom_roles_post_sysprep
		firstboot_custom_roles_pre firstboot_custom_roles_post`: roles,
		"ansible_extra_vars ansible_user_vars azure_extra_vars": lost("only its NAME=VALUE pairs are read, as variables. " + useSteps),

		"containerd_config_file":  lost("kubenode writes config.toml itself. Put your changes in containerd_drop_ins", "config.toml"),
		"kubernetes_install_path": lost(`the programs are always in C:\k, where cluster templates look. Add a step that copies them`, `c:\k`, "c:/k"),
		"goss_inspect_mode":       lost("a failed check always fails the build. Leave a spec out with disable_goss"),
		"goss_entry_file":         lost(useGoss, "goss/goss.yaml"),
		"goss_tests_dir":          lost(useGoss, "packer/goss"),
		"goss_vars_file":          lost(useGoss, "packer/goss/goss-vars.yaml"),
		"extra_debs extra_rpms":   lost("add a step with a package resource: docs/recipes.md"),
		"extra_repos":             lost("set apt_sources or dnf_repositories, or give a package resource its sources"),
		"ubuntu_repo":             lost("set apt_sources", "http://us.archive.ubuntu.com/ubuntu"),
		"ubuntu_security_repo":    lost("set apt_sources", "http://security.ubuntu.com/ubuntu"),

		"ecr_credential_provider":        forLinux(lost("add a step that downloads the provider and writes its configuration: docs/recipes.md")),
		"containerd_wasm_shims_runtimes": forLinux(lost("add a step that unpacks the shims, and name them in containerd's configuration: docs/recipes.md")),

		"systemd_prefix":        forLinux(lost(fixedPaths, "/usr/lib/systemd")),
		"sysusr_prefix":         forLinux(lost(fixedPaths, "/usr")),
		"sysusrlocal_prefix":    forLinux(lost(fixedPaths, "/usr/local")),
		"containerd_cri_socket": forLinux(lost(fixedPaths, "/var/run/containerd/containerd.sock", "/run/containerd/containerd.sock")),

		"kubernetes_deb_repo kubernetes_rpm_repo": forLinux(unlessEmpty(packageRepository)),

		"kubernetes_http_source":        lost(useMirror, "https://dl.k8s.io/release"),
		"kubernetes_cni_http_source":    lost(useMirror, "https://github.com/containernetworking/plugins/releases/download"),
		"kubernetes_container_registry": lost("set pause_image, and imageRepository in the cluster's kubeadm configuration", "registry.k8s.io"),
	}
}

const (
	useGoss    = "add each of your specs to the recipe as a goss block: docs/recipes.md"
	fixedPaths = "the built-in steps use the usual paths. Replace those steps: docs/recipes.md"
	useMirror  = "set mirror, or on Windows kubernetes_base_url"
)

// unneededBecause is empty for a variable that may matter. A name that ends in _ stands for all that begin so.
func unneededBecause(name string) string {
	for names, why := range map[string]string{
		`kubernetes_series kubernetes_deb_version kubernetes_deb_gpg_key kubernetes_rpm_version kubernetes_rpm_gpg_
		kubernetes_rpm_repo_arch kubernetes_source_type kubernetes_typed_version kubernetes_cni_deb_version
		kubernetes_cni_rpm_version kubernetes_cni_source_type`: "the programs come from the release that kubernetes names, and from no package",
		"windows_service_manager nssm_url": "the kubelet has a service host that reads kubeadm's flags, and takes nssm's commands: docs/kubelet.md",
		`goss_version goss_arch goss_url goss_skip_install goss_format goss_format_options goss_retry_timeout goss_sleep
		goss_download_path goss_remote_folder goss_remote_path`: "goss is built in, and its results are in goss.xml",
		"build_timestamp build_version ib_version ib_commit os_display_name distribution_release build_target": "kubenode names and describes the image itself",

		"manifest_output output_dir": "manifest.json and all else go to output/TARGET-IMAGE, or where --set output_directory=FOLDER says",
		`windows_admin_password ssh_username ssh_password ssh_keypair_name ssh_private_key_file ssh_public_key`: "each build makes a login of its own, and removes it",
		"ansible_common_vars ansible_common_ssh_args ansible_scp_extra_args existing_ansible_ssh_args headless": "Ansible does not run here",
		`kubeadm_template kubernetes_apiserver_port reenable_public_repos
		redhat_epel_rpm epel_rpm_gpg_key containerd_gvisor_version containerd_wasm_shims_version containerd_wasm_shims_url
		containerd_wasm_shims_sha256 containerd_wasm_shims_runtime_versions`: "it is a detail of image-builder's roles",
		`os_iso_ vmtools_iso_ iso_ boot_command boot_command_ boot_wait boot_disable_ipv6 cd_ floppy_dirs http_port_ shutdown_command
		virtio_image_name guest_os_type local_guest_os_type vsphere_guest_os_type`: "kubenode starts from an installed system, and not from an ISO. " +
			"Set vsphere_template, nutanix_image or base_disk; examples/builders/vsphere-iso installs from one",
	} {
		for known := range strings.FieldsSeq(names) {
			if name == known || strings.HasSuffix(known, "_") && strings.HasPrefix(name, known) {
				return why
			}
		}
	}
	return ""
}

func packageRepository(c *conversion, name string, v value) {
	if strings.HasPrefix(string(v), "https://pkgs.k8s.io/") {
		c.note(name, Unneeded, "the same programs come from the release that kubernetes names")
	} else {
		c.note(name, Lost, "the programs come from a release, and from no package. Set mirror, or add a step with a package resource")
	}
}

func cloudbaseInit(c *conversion, name string, v value) {
	if v == "" {
		c.set("cloudbase_init", boolean, "false", name)
	} else {
		c.set(name, text, v, name)
	}
}

func architecture(c *conversion, name string, v value) {
	if v == "amd64" || v == "x86_64" {
		c.note(name, Unneeded, "amd64 is the default")
	} else {
		c.set("architecture", text, value(strings.Replace(string(v), "aarch64", "arm64", 1)), name)
	}
}

func timeZone(c *conversion, name string, v value) {
	if c.base.OS != plan.Windows {
		c.note(name, Unneeded, "it is for Windows")
		return
	}
	c.draft.steps = append(c.draft.steps, fmt.Sprintf(`
step "time-zone" {
script {
content = "param([string]$Id) Set-TimeZone -Id $Id"
parameters = { Id = %s }
repeatable = true
}
}
`, v.hcl()))
	c.note(name, Carried, "the step time-zone")
}

func componentSwitch(c *conversion, name string, _ value) {
	c.note(name, Carried, "it decides which of the additional_ lists are")
}

// component is for a value that counts only while its own switch and the master switch are on.
func component(ownSwitch, setting string, as form) rule {
	return unlessEmpty(func(c *conversion, name string, v value) {
		for _, gate := range []string{"load_additional_components", ownSwitch} {
			switch on, known := c.get(gate).truth(); {
			case !known:
				c.note(name, Lost, "%s is neither true nor false ahead of the build. Set %s in the recipe", gate, setting)
				return
			case !on:
				c.note(name, Unneeded, "%s is not true, so image-builder ignores it. To use it, set %s", gate, setting)
				return
			}
		}
		c.set(setting, as, v, name)
	})
}

func roles(c *conversion, name string, v value) {
	if _, isSwitch := v.truth(); isSwitch || !v.isFixed() {
		lost(useSteps)(c, name, v)
	} else {
		c.note(name, Lost, "it names the Ansible roles %s. %s", strings.Join(strings.Fields(string(v)), ", "), useSteps)
	}
}

func forLinux(apply rule) rule {
	return func(c *conversion, name string, v value) {
		if c.base.OS == plan.Windows {
			c.note(name, Unneeded, "image-builder ignores it on Windows")
		} else {
			apply(c, name, v)
		}
	}
}
