package hcltext

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

const (
	maxValueText  = 16 << 20
	maxValueParts = 100_000
	// maxExponent is binary, and that of a float64.
	maxExponent = 1024
)

// CheckSize stops values that are made of each other from doubling until memory runs out.
func CheckSize(value cty.Value) error {
	var text, parts int
	return cty.Walk(value, func(_ cty.Path, part cty.Value) (bool, error) {
		parts++
		switch {
		case part.IsNull() || !part.IsKnown():
		case part.Type() == cty.String:
			text += len(part.AsString())
		case part.Type() == cty.Number:
			number := part.AsBigFloat()
			if exponent := number.MantExp(nil); number.IsInf() || max(exponent, -exponent) > maxExponent {
				return false, errors.New("A number is outside the limits of 1e-308 and 1e308.")
			}
		}
		if text > maxValueText || parts > maxValueParts {
			return false, fmt.Errorf("The value is larger than the limit of 16 MiB of text, or of %d items.", maxValueParts)
		}
		return true, nil
	})
}

// jsonAsHCL escapes what HCL would take for a template, and the two escapes that only JSON has.
var jsonAsHCL = strings.NewReplacer(`\\`, `\\`, `\b`, `\u0008`, `\f`, `\u000c`, "${", `\u0024{`, "%{", `\u0025{`)

// Typed writes a value as --set takes it.
func Typed(value cty.Value) (string, error) {
	if err := CheckSize(value); err != nil {
		return "", err
	}
	if value.Type() == cty.String && !value.IsNull() {
		return value.AsString(), nil
	}
	text, err := json.Marshal(ctyjson.SimpleJSONValue{Value: value})
	return jsonAsHCL.Replace(string(text)), err
}
