package recipe

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/kubenode/packer-plugin-kubenode/internal/hcltext"
)

type file struct {
	location location
	text     []byte
	body     *hclsyntax.Body
}

// parse remembers the file even if it is malformed, so that errors can quote it.
func (r *Recipe) parse(l location, namedAt *hcl.Range) (*file, hcl.Diagnostics) {
	text, err := l.read()
	if err != nil {
		return nil, problem(namedAt, "%v.", err)
	}
	f := &file{location: l, text: text}
	r.files[l.String()] = f
	var diags hcl.Diagnostics
	f.body, diags = hcltext.Parse(text, l.String())
	return f, diags
}
