package aws

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubenode/packer-plugin-kubenode/internal/pointer"
	"github.com/kubenode/packer-plugin-kubenode/internal/wait"
)

func (r region) instances(ctx context.Context, filters ...types.Filter) ([]types.Instance, error) {
	return gather(ctx, ec2.NewDescribeInstancesPaginator(r, &ec2.DescribeInstancesInput{Filters: filters}),
		func(page *ec2.DescribeInstancesOutput) (all []types.Instance) {
			for _, reservation := range page.Reservations {
				all = append(all, reservation.Instances...)
			}
			return all
		})
}

func (r region) instance(ctx context.Context, id string) (types.Instance, error) {
	found, err := r.instances(ctx, filter("instance-id", id))
	if err != nil {
		return types.Instance{}, err
	}
	if len(found) == 0 {
		return types.Instance{}, unseen("EC2 lists no instance " + id)
	}
	return found[0], nil
}

// instanceOf finds a machine's instance. One from before a retried step may still be listed, as terminated.
func (d *Driver) instanceOf(ctx context.Context, machine string) (types.Instance, error) {
	found, err := d.login.home.instances(ctx, temporaryOf(machine)...)
	if err != nil {
		return types.Instance{}, err
	}
	if made := d.made.of(machine, instanceKind.prefix); len(made) > 0 {
		found = slices.DeleteFunc(found, func(i types.Instance) bool { return pointer.Value(i.InstanceId) != made[len(made)-1] })
	}
	if len(found) == 0 {
		return types.Instance{}, unseen("EC2 lists no instance of " + machine)
	}
	return slices.MaxFunc(found, func(a, b types.Instance) int { return pointer.Value(a.LaunchTime).Compare(pointer.Value(b.LaunchTime)) }), nil
}

// watchInstance shows a machine's instance to check until that is done or fails.
func (d *Driver) watchInstance(ctx context.Context, machine string, check func(types.Instance) (done bool, err error)) error {
	return d.watch(ctx, func() (types.Instance, error) { return d.instanceOf(ctx, machine) }, check)
}

// watch is watchInstance for any way of finding one.
func (d *Driver) watch(ctx context.Context, find func() (types.Instance, error), check func(types.Instance) (done bool, err error)) error {
	return wait.Poll(ctx, d.config.PollInterval, func() (bool, error) {
		var instance types.Instance
		err := d.settle(ctx, func() (err error) {
			instance, err = find()
			return err
		}, notFound)
		if err != nil {
			return false, err
		}
		return check(instance)
	})
}

func stateOf(instance types.Instance) types.InstanceStateName {
	return pointer.Value(instance.State).Name
}

// ended says why an instance is no longer there to use.
func ended(instance types.Instance) error {
	reason := pointer.Value(pointer.Value(instance.StateReason).Message)
	text := fmt.Sprintf("the instance %s is %s: %s", pointer.Value(instance.InstanceId), stateOf(instance), reason)
	// This is all that EC2 says of a key that it may not use.
	if strings.Contains(reason, "KMS") || strings.HasPrefix(reason, "Client.InternalError") {
		text += ": check that the volume's KMS key exists and is enabled, and that the login may use it"
	}
	return errors.New(text)
}

// ConsoleLog returns what a machine has written to its serial port, for when a build fails.
func (d *Driver) ConsoleLog(machine string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	if err := d.connect(ctx); err != nil {
		return nil, err
	}
	instance, err := d.instanceOf(ctx, machine)
	if err != nil {
		return nil, err
	}
	output, err := d.login.home.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: instance.InstanceId, Latest: new(true)})
	// Only Nitro instances have the latest.
	if hasCode(err, "UnsupportedOperation") {
		output, err = d.login.home.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: instance.InstanceId})
	}
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(pointer.Value(output.Output))
}

// Exited never closes: EC2 tells of a stop only when asked.
func (d *Driver) Exited(string) <-chan struct{} { return nil }
