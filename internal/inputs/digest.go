package inputs

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/base/secret"
	"github.com/kubenode/packer-plugin-kubenode/internal/inputs/artifact"
	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/platform"
)

// digestSize is in bytes. A tag's value has at most 63 characters.
const digestSize = 20

// digest is stored in images' tags, so what it covers cannot change.
func (in *Inputs) digest(p *plan.Plan, secrets secret.Values) (string, error) {
	var bare plan.Plan
	if err := json.Unmarshal([]byte(text(in.Apply(p))), &bare); err != nil {
		return "", err
	}
	// The settings count through what they did to the steps.
	bare.Settings, bare.Warnings, bare.Mirror, bare.Source = nil, nil, plan.Mirror{}, in.Source.Exact
	// A recipe with steps of its own shares its base with one that has none.
	bare.OwnSteps = false
	maps.DeleteFunc(bare.Platform, func(name, _ string) bool { return platform.IsAccessSetting(name) })
	if in.Source.ID == "" {
		bare.Source = in.Source.Requested
	} else if bare.Source.Disk != nil {
		// Its ID is its digest, so its location does not count.
		bare.Source = plan.Source{}
	}
	for i, a := range plan.Artifacts(bare.Steps) {
		a.URL, a.ChecksumURL = in.Artifacts[i].URL, ""
	}
	for _, image := range plan.ContainerImages(bare.Steps) {
		image.Mirror, image.RegistryMirrors = "", nil
	}
	for _, play := range plan.Plays(bare.Steps) {
		play.ForgetFolders()
	}
	counted, encoded := []any{bare, in.Source.ID}, text(bare)
	if keys := artifact.ObjectKeys(strings.ReplaceAll(encoded, `\u0026`, "&")); keys != nil {
		// Masking would hide which file a script or a configuration names.
		counted = append(counted, fmt.Sprintf("%x", sha256.Sum256([]byte(text(keys)))))
	}
	// A digest of the secrets would let them be guessed.
	redacted, err := secrets.RedactJSON(counted)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(redacted)
	if values := fromEnvironment(p, encoded, secrets); values != nil {
		// One may be a version, which must count, or a password, which must be slow to guess.
		return secret.SlowHash(text(values), sum[:], digestSize), nil
	}
	return fmt.Sprintf("%x", sum[:digestSize]), nil
}

var jsonEscape = regexp.MustCompile(`\\(u....|.)`)

// fromEnvironment lists what the encoded plan has from env(), without the parts that are known to be secrets.
func fromEnvironment(p *plan.Plan, encoded string, secrets secret.Values) []string {
	// After an escape such as \n, a short value would not be a word of its own.
	values := secret.Values(p.Presumed).In(encoded + jsonEscape.ReplaceAllString(encoded, " "))
	known := slices.DeleteFunc(slices.Clone(secrets), func(value string) bool { return slices.Contains(values, value) })
	for i := range values {
		values[i] = known.Redact(values[i])
	}
	return values
}

// text is the JSON of a plan or a part of one, which always encodes.
func text(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}
