package azure

import (
	"context"
	"errors"

	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
	"github.com/kubenode/packer-plugin-kubenode/internal/pointer"
)

// Preflight implements platform.Driver. Once logged in, it reports all that is wrong together.
func (d *Driver) Preflight(ctx context.Context, spec platform.Spec, source plan.Source) (_ platform.Source, err error) {
	defer d.redactError(&err)
	if pointer.Value(source.Azure) == (plan.AzureImage{}) {
		return platform.Source{}, errors.New("the recipe names no image to start from on Azure: set azure_image")
	}
	if d.config.Location == "" {
		_, err := d.config.requireAccount(ctx, true)
		return platform.Source{}, err
	}
	if err := d.connect(ctx); err != nil {
		return platform.Source{}, err
	}

	spec.Source, err = d.resolveSource(ctx, spec, *source.Azure)
	if err == nil {
		_, sizeErr := d.findSize(ctx, spec.Source)
		err = errors.Join(sizeErr, d.checkTerms(ctx, spec.Source), d.checkGalleries(ctx, spec))
	}
	if d.config.makesVHD() {
		err = errors.Join(err, d.checkStorage(ctx, spec))
	}
	_, addressErr := d.allowedAddresses(ctx)
	if err := errors.Join(err, addressErr); err != nil {
		return platform.Source{}, err
	}
	return spec.Source, nil
}

func (d *Driver) checkStorage(ctx context.Context, spec platform.Spec) error {
	if err := d.checkContainer(ctx); err != nil {
		return err
	}
	if err := d.checkBlobIsFree(ctx, d.blobName(spec)); err != nil {
		return err
	}
	_, err := d.findAccount(ctx)
	// With a key, the account may well be another tenant's.
	if err != nil && d.config.StorageAccountKey != "" {
		d.report.Warn("%s", d.redact(err.Error()))
		return ctx.Err()
	}
	return err
}

// checkGalleries finds now what capturing and publishing would. A VHD may never see a gallery.
func (d *Driver) checkGalleries(ctx context.Context, spec platform.Spec) error {
	wanted, err := d.publishedDefinition(spec.OS, spec.Source)
	if err != nil || d.config.makesVHD() {
		return err
	}
	staging, to := d.inGallery(d.config.StagingGalleryName), d.destination(spec.Product, spec.Source)
	return d.step(ctx, "checking the galleries", func(ctx context.Context) error {
		if err := d.checkNamesAreFree(ctx, staging, to); err != nil {
			return err
		}
		if _, err := d.readStaging(ctx, staging); err != nil && !notFound(err) {
			return err
		}
		if _, err := d.readDefinition(ctx, to, wanted); !notFound(err) {
			return err
		}
		return nil
	})
}
