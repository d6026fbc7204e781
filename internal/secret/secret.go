// Package secret keeps credentials that users give us out of what we write.
package secret

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
)

// Mask stands where a secret stood.
const Mask = "<sensitive>"

var (
	urlPassword = regexp.MustCompile(`(://[^/\s:@"]*:)[^/\s"]+(@)`)
	// A user without a password is a token, as Git hosts take one.
	urlUser  = regexp.MustCompile(`(://)[^/\s:@"]+(@[^/\s@"]*(?:[/\s"]|$))`)
	urlToken = regexp.MustCompile(`(?i)([?&][-\w]*(?:sig|signature|token|key|secret|password|credential)=)[^&\s"'\\]+()`)
	// jsonString takes in a key's colon, so that a key does not decode as a string.
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?`)
)

// Values are secrets that are known by their text.
type Values []string

// Redact masks the values, also quoted, escaped and in base64, and the passwords and tokens of any URL.
func (v Values) Redact(text string) string { return mask(text, v.forms()) }

func mask(text string, forms []string) string {
	for _, form := range forms {
		text = strings.ReplaceAll(text, form, Mask)
	}
	return RedactURLs(text)
}

// RedactJSON returns indented JSON in which each string is redacted. Keys, numbers and the syntax stay whole,
// whatever a secret looks like.
func (v Values) RedactJSON(value any) ([]byte, error) {
	forms := v.forms()
	text, err := encode(value)
	return jsonString.ReplaceAllFunc(text, func(literal []byte) []byte {
		var plain string
		if json.Unmarshal(literal, &plain) != nil {
			return literal
		}
		// A string always encodes.
		redacted, _ := encode(mask(plain, forms))
		return bytes.TrimSpace(redacted)
	}), err
}

// RedactURLs masks the passwords and tokens of the URLs in text.
func RedactURLs(text string) string {
	for _, pattern := range []*regexp.Regexp{urlPassword, urlUser, urlToken} {
		text = pattern.ReplaceAllString(text, "${1}"+Mask+"${2}")
	}
	return text
}

func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// RedactError returns err with a redacted message. It still wraps err.
func (v Values) RedactError(err error) error {
	if err == nil {
		return nil
	}
	return redacted{v.Redact(err.Error()), err}
}

type redacted struct {
	message string
	cause   error
}

func (e redacted) Error() string { return e.message }
func (e redacted) Unwrap() error { return e.cause }
