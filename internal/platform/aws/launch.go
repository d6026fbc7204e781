package aws

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubenode/packer-plugin-kubenode/internal/bootstrap"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/pointer"
)

const (
	maxUserData = 16 << 10
	// windowsDiskGiB leaves room for updates and container images, which the stock 30 GiB does not.
	windowsDiskGiB = 40
)

// Launch implements platform.Machines.
func (d *Driver) Launch(ctx context.Context, spec platform.Spec) (at platform.Endpoint, err error) {
	if err := d.connect(ctx); err != nil {
		return at, err
	}
	err = d.step(ctx, "starting the instance", func(ctx context.Context) error {
		id, err := d.runInstance(ctx, spec)
		if err != nil {
			return err
		}
		d.report.Say("Instance %s", id)
		at.Port = spec.Port()
		return d.watchInstance(ctx, spec.ID, func(instance types.Instance) (bool, error) {
			if at.Host = pointer.Value(instance.PublicIpAddress); d.config.PrivateAddress {
				at.Host = pointer.Value(instance.PrivateIpAddress)
			}
			state := stateOf(instance)
			if state != types.InstanceStateNamePending && state != types.InstanceStateNameRunning {
				return false, ended(instance)
			}
			return state == types.InstanceStateNameRunning && at.Host != "", nil
		})
	})
	return at, err
}

func (d *Driver) runInstance(ctx context.Context, spec platform.Spec) (string, error) {
	from := spec.Source.ID
	if spec.Node != nil {
		from = spec.Node.Image.ID
	}
	image, err := d.awaitImage(ctx, d.login.home, from)
	if err != nil {
		return "", err
	}
	s, err := d.findSite(ctx, spec)
	if err != nil {
		return "", err
	}
	data, err := userData(spec, s.allowed)
	if err != nil {
		return "", err
	}
	if err := checkUserData(data); err != nil {
		return "", err
	}
	if err := d.furnish(ctx, spec, &s); err != nil {
		return "", err
	}
	keyName, err := d.keyPair(ctx, spec)
	if err != nil {
		return "", err
	}
	request := d.launchRequest(spec, image, s, data)
	// The token makes a repeated request return the first one's instance. With the subnet, -on-error=ask can retry.
	request.ClientToken, request.KeyName = new(spec.ID+"-"+s.subnet+"-"+s.groups[0]), keyName
	return create(ctx, d, spec.ID, d.login.home.RunInstances, request, launchedID)
}

func (d *Driver) launchRequest(spec platform.Spec, image types.Image, s site, userData []byte) *ec2.RunInstancesInput {
	return &ec2.RunInstancesInput{
		ImageId: image.ImageId, InstanceType: d.instanceType(spec), MinCount: new(int32(1)), MaxCount: new(int32(1)),
		UserData:            new(base64.StdEncoding.EncodeToString(userData)),
		BlockDeviceMappings: d.volumes(spec, image),
		MetadataOptions:     &types.InstanceMetadataOptionsRequest{HttpEndpoint: types.InstanceMetadataEndpointStateEnabled, HttpTokens: tokens(spec)},
		IamInstanceProfile:  d.instanceProfile(),
		NetworkInterfaces: []types.InstanceNetworkInterfaceSpecification{{
			DeviceIndex: new(int32(0)), SubnetId: &s.subnet, Groups: s.groups,
			AssociatePublicIpAddress: new(!d.config.PrivateAddress), DeleteOnTermination: new(true),
		}},
		// Sealing ends by powering off, and the disk must outlast that.
		InstanceInitiatedShutdownBehavior: types.ShutdownBehaviorStop,
		TagSpecifications:                 d.temporaryTags(spec, types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface),
	}
}

func launchedID(made *ec2.RunInstancesOutput) *string {
	if len(made.Instances) == 0 {
		return nil
	}
	return made.Instances[0].InstanceId
}

func checkUserData(data []byte) error {
	if len(data) > maxUserData {
		return fmt.Errorf("the user data has %d bytes, and EC2 takes at most %d", len(data), maxUserData)
	}
	return nil
}

// forEC2Launch is the one form that both its generations run, once. The script must hold nothing that XML would mind.
func forEC2Launch(script string) []byte {
	return []byte("<powershell>\n" + script + "\n</powershell>\n")
}

func userData(spec platform.Spec, allowed []string) ([]byte, error) {
	if spec.Node != nil {
		return spec.Node.UserData, nil
	}
	if spec.OS != plan.Windows {
		return bootstrap.CloudConfig(spec.Access)
	}
	script, err := bootstrap.PowerShell(spec.Access, allowed)
	return forEC2Launch(script), err
}

// tokens requires IMDSv2 but for a Windows node, whose cloudbase-init cannot use it. What a launch asks for wins over
// the defaults of the AMI and the account.
func tokens(spec platform.Spec) types.HttpTokensState {
	if spec.Node != nil && spec.OS == plan.Windows {
		return types.HttpTokensStateOptional
	}
	return types.HttpTokensStateRequired
}

// volumes has each of the image's volumes go with the instance, whatever the image says.
func (d *Driver) volumes(spec platform.Spec, image types.Image) (mappings []types.BlockDeviceMapping) {
	for _, mapping := range image.BlockDeviceMappings {
		if mapping.Ebs == nil {
			continue
		}
		volume := &types.EbsBlockDevice{DeleteOnTermination: new(true)}
		if spec.Node == nil {
			volume.Encrypted, volume.KmsKeyId = optional(d.config.Encrypt || d.config.KMSKeyID != ""), optional(d.config.KMSKeyID)
		}
		if pointer.Value(mapping.DeviceName) == pointer.Value(image.RootDeviceName) {
			volume.VolumeType, volume.VolumeSize = types.VolumeTypeGp3, new(d.rootSize(spec, pointer.Value(mapping.Ebs.VolumeSize)))
		}
		mappings = append(mappings, types.BlockDeviceMapping{DeviceName: mapping.DeviceName, Ebs: volume})
	}
	return mappings
}

func (d *Driver) rootSize(spec platform.Spec, imageGiB int32) int32 {
	if spec.Node != nil {
		return imageGiB + platform.NodeDiskGrowthGiB
	}
	if spec.OS == plan.Windows {
		imageGiB = max(imageGiB, windowsDiskGiB)
	}
	return cmp.Or(int32(d.config.DiskSizeGiB), imageGiB)
}

func (d *Driver) instanceProfile() *types.IamInstanceProfileSpecification {
	switch profile := d.config.InstanceProfile; {
	case profile == "":
		return nil
	case strings.HasPrefix(profile, "arn:"):
		return &types.IamInstanceProfileSpecification{Arn: &profile}
	default:
		return &types.IamInstanceProfileSpecification{Name: &profile}
	}
}
