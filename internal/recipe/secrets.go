package recipe

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubenode/packer-plugin-kubenode/internal/plan"
	"github.com/kubenode/packer-plugin-kubenode/internal/secret"
)

func (s *scope) keepSecret(texts ...string) {
	for _, text := range texts {
		if text != "" && !slices.Contains(s.secrets, text) {
			s.secrets = append(s.secrets, text)
		}
	}
}

// hide takes each text and number of a sensitive value.
func (s *scope) hide(value cty.Value) {
	// The callback never fails.
	_ = cty.Walk(value, func(_ cty.Path, part cty.Value) (bool, error) {
		if !part.IsNull() && (part.Type() == cty.String || part.Type() == cty.Number) {
			s.keepSecret(asTyped(part))
		}
		return true, nil
	})
}

// hideCredentialsIn is for the programs that print a URL's password apart from the URL.
func (s *scope) hideCredentialsIn(text string) { s.keepSecret(secret.InURLs(text)...) }

// hideVariable spares a switch such as USE_TOKEN=1, whose value stands everywhere.
func (s *scope) hideVariable(name, value string) {
	if _, err := strconv.ParseBool(value); err != nil && secret.Named(name) {
		s.keepSecret(cty.NormalizeString(value))
	}
	s.hideCredentialsIn(value)
}

// settleSecrets adds the credentials that the recipe itself spells out, and keeps all from the platform's settings.
func (s *scope) settleSecrets(p *plan.Plan) (diags hcl.Diagnostics) {
	for _, a := range plan.Artifacts(p.Steps) {
		s.hideCredentialsIn(a.URL + " " + a.ChecksumURL)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Environment)) {
		s.hideCredentialsIn(p.Environment[name])
	}
	for _, attribute := range inFileOrder(s.recipe.platforms[s.target.Platform]) {
		if text := p.Platform[attribute.Name]; s.secrets.FoundIn(text) {
			diags = append(diags, problem(&attribute.NameRange,
				"%s holds a secret, and these settings become names and tags that the whole account can read. "+
					"Give a login in the platform's own environment variables. If it is no secret, end its variable's name in _ID or _NAME.",
				attribute.Name)...)
		}
	}
	return diags
}
