// Package aws builds on a temporary EC2 instance, and captures it as an AMI.
package aws

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/kubenode/packer-plugin-kubenode/internal/base/progress"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/secret"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/wait"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform/pointer"
)

// Driver implements platform.Driver and platform.Publisher. It finds all that it made by its tags.
type Driver struct {
	config  Config
	report  progress.Reporter
	secrets *secret.Set

	connecting sync.Mutex
	login      *login
	made       createdIDs
	// onlyEC2 has the IDs of the machines that this process launched without a secret or a role.
	onlyEC2 sync.Map
}

var (
	_ platform.Driver     = (*Driver)(nil)
	_ platform.Publisher  = (*Driver)(nil)
	_ platform.Tunneler   = (*Driver)(nil)
	_ platform.BaseLister = (*Driver)(nil)
	_ platform.Console    = (*Driver)(nil)
)

// consistencyPolls is how many polls to wait until EC2 lists a new resource, or releases a removed one.
const consistencyPolls = 60

// step runs work under operation_timeout, and prefixes any error with doing.
func (d *Driver) step(ctx context.Context, doing string, work func(context.Context) error) error {
	return withTimeout(ctx, doing, d.config.OperationTimeout, "raise operation_timeout if EC2 is only slow", work)
}

func withTimeout(
	ctx context.Context, doing string, timeout time.Duration, remedy string, work func(context.Context) error,
) error {
	return wait.WithTimeout(ctx, doing, timeout, remedy, func(ctx context.Context) error { return withRemedy(work(ctx)) })
}

// retryUntilConsistent retries a request while it fails with one of those codes, since EC2 is only eventually
// consistent.
func (d *Driver) retryUntilConsistent(ctx context.Context, request func() error, codes ...string) error {
	polls := 0
	return wait.Poll(ctx, d.config.PollInterval, func() (bool, error) {
		err := request()
		if polls++; polls < consistencyPolls && hasCode(err, codes...) {
			return false, nil
		}
		return true, err
	})
}

// operation is a method of the SDK's client.
type operation[In, Out, Options any] func(context.Context, *In, ...func(*Options)) (*Out, error)

// send makes a request that names something new, which EC2 may not know of yet. It retries on NotFound, and on the
// given codes.
func send[In, Out, Options any](ctx context.Context, d *Driver, call operation[In, Out, Options], input *In, codes ...string) error {
	return d.retryUntilConsistent(ctx, func() error {
		_, err := call(ctx, input)
		return err
	}, append(codes, notFound)...)
}

// create is send for a request that makes something for a machine. It returns the new ID, even with an error.
func create[In, Out any](ctx context.Context, d *Driver, machine string, call operation[In, Out, ec2.Options], input *In, idOf func(*Out) *string) (id string, err error) {
	err = d.retryUntilConsistent(ctx, func() error {
		return wait.Uninterrupted(ctx, func(ctx context.Context) error {
			output, err := call(ctx, input)
			if err == nil {
				id = pointer.Value(idOf(output))
				d.made.add(machine, id)
			}
			return err
		})
	}, notFound)
	return id, err
}

// createNamed is create outside EC2, where the caller chooses the ID. If the name exists, an earlier attempt succeeded
// and its reply was lost, since each name contains the machine's ID.
func createNamed[In, Out, Options any](ctx context.Context, d *Driver, machine, id string, call operation[In, Out, Options], input *In) error {
	return wait.Uninterrupted(ctx, func(ctx context.Context) error {
		_, err := call(ctx, input)
		if err = ignoreCodes(err, "EntityAlreadyExists", "ResourceExistsException"); err == nil {
			d.made.add(machine, id)
		}
		return err
	})
}

type pager[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (*Page, error)
}

// allPages reads a listing to its end. Any page may be empty.
func allPages[Page, Options, Item any](
	ctx context.Context, pages pager[Page, Options], items func(*Page) []Item,
) (all []Item, err error) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, items(page)...)
	}
	return all, nil
}

// createdIDs has the IDs that this process made for each machine, since listings show them only after a while.
type createdIDs struct {
	mu  sync.Mutex
	ids map[string][]string
}

func (l *createdIDs) add(machine, id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ids == nil {
		l.ids = map[string][]string{}
	}
	l.ids[machine] = append(l.ids[machine], id)
}

// of returns those with that prefix, oldest first.
func (l *createdIDs) of(machine, prefix string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.ids[machine]), func(id string) bool { return !strings.HasPrefix(id, prefix) })
}

func (l *createdIDs) forget(machine, prefix string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ids := l.ids[machine]; ids != nil {
		l.ids[machine] = slices.DeleteFunc(ids, func(id string) bool { return strings.HasPrefix(id, prefix) })
	}
}

// optional leaves a zero value out of a request.
func optional[T comparable](v T) *T {
	if v == *new(T) {
		return nil
	}
	return &v
}
