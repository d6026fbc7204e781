package platform

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
)

// BaseNamePrefix begins the ImageName of every base.
const BaseNamePrefix = "kubenode-base-"

// StartImage is the captured image that the machine starts from, or nil if it starts from its Source.
func (s Spec) StartImage() *Image {
	if s.Node != nil {
		return &s.Node.Image
	}
	return s.Base
}

// AsBase describes the machine from which the base with that key is captured.
func (s Spec) AsBase(key, series string, now time.Time) Spec {
	s.ForBase, s.BootTest, s.ImageName = true, false, BaseNamePrefix+s.ID
	s.Tags, s.ImageTags = Tags(s.ID, RoleTemporary, now), Tags(s.ID, RoleUnfinished, now)
	s.ImageTags[TagBase], s.ImageTags[TagSeries] = key, series
	return s
}

// BaseSeries is the value of TagSeries on a base.
func (p Product) BaseSeries(target string) string {
	series := slug(target + "-" + p.OSName + "-" + string(p.Arch))
	return strings.TrimRight(series[:min(len(series), maxSeries-len("-base"))], "-") + "-base"
}

// FinishedBase is what Retag takes to let builds start from a base, until that time.
func FinishedBase(expires time.Time) map[string]string {
	return map[string]string{TagRole: string(RoleBase), TagExpires: expires.UTC().Format(createdLayout)}
}

// Base is a finished base image.
type Base struct {
	BuildTags
	Resource
	Key     string
	Expires time.Time
}

// Bases returns the finished bases among the resources, newest first. One whose expiry cannot be read has expired.
func Bases(resources []Resource) []Base {
	var bases []Base
	for _, resource := range resources {
		if mark, ours := ReadTags(resource.Tags); ours && mark.Role == RoleBase && resource.Image != nil {
			expires, _ := time.Parse(createdLayout, resource.Tags[TagExpires])
			bases = append(bases, Base{mark, resource, resource.Tags[TagBase], expires})
		}
	}
	slices.SortStableFunc(bases, func(a, b Base) int {
		return cmp.Or(b.Created.Compare(a.Created), cmp.Compare(a.Build, b.Build))
	})
	return bases
}

// BaseLister is a driver whose List also asks places or services that hold no base, and that a build may not reach.
type BaseLister interface {
	// ListBases is the part of List that has every base.
	ListBases(ctx context.Context) ([]Resource, error)
}

// ListBases returns every base of the driver's, perhaps among other resources.
func ListBases(ctx context.Context, driver Driver) ([]Resource, error) {
	if lister, ok := driver.(BaseLister); ok {
		return lister.ListBases(ctx)
	}
	return driver.List(ctx)
}

// InUse reports whether one of the resources belongs to a machine that started from the base.
func (b Base) InUse(resources []Resource) bool {
	return slices.ContainsFunc(resources, func(r Resource) bool { return r.Image == nil && r.Tags[TagFromBase] == b.Build })
}

// UserDataFile names the driver's setting for a file that runs on a Linux machine's first boot.
const UserDataFile = "user_data_file"

var (
	// labelSettings may hold the Kubernetes version without effect on a machine. Others, such as user data, may act on it.
	labelSettings = []string{"tags", "labels", "folder"}
	// nonBaseSettings concern only the final image, but for UserDataFile, whose content counts in place of its path.
	nonBaseSettings = slices.Concat(imageNames, []string{"ami_description", "gallery_definition", UserDataFile})
)

// BaseSettings is the part of a base's key that comes from the driver's settings.
func BaseSettings(driverSettings map[string]string, kubernetes string) string {
	kept := maps.Clone(driverSettings)
	if minor := minorVersion.FindString(kubernetes); minor != "" {
		version := regexp.MustCompile(`(\b|v)(?i:` + anySpelling(kubernetes) + "|" + anySpelling(minor) + `)\b`)
		for name, value := range kept {
			if slices.Contains(labelSettings, name) {
				kept[name] = version.ReplaceAllLiteralString(value, "<kubernetes>")
			}
		}
	}
	return encodeSettings(kept, func(name string) bool { return IsAccessSetting(name) || slices.Contains(nonBaseSettings, name) })
}
