package secret

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// shortest is the least length of a text that is made from a secret. Shorter ones would mask ordinary words.
const shortest = 6

// forms lists the values as programs print them. The longest goes first, since one may hold another.
func (v Values) forms() (all []string) {
	for _, value := range v {
		if value == "" {
			continue
		}
		all = append(all, value, unquoted(strconv.Quote(value)))
		// Output is shown line by line.
		made := encodings(value)
		for line := range strings.Lines(value) {
			made = append(made, strings.TrimSpace(line))
		}
		all = append(all, slices.DeleteFunc(made, func(form string) bool { return len(form) < shortest })...)
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Compact(all)
}

func unquoted(text string) string { return text[1 : len(text)-1] }

func encodings(value string) []string {
	// None of these fails: each replaces what it cannot write.
	asJSON, _ := json.Marshal(value)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(value)
	var asXML bytes.Buffer
	_ = xml.EscapeText(&asXML, []byte(value))

	query := url.QueryEscape(value)
	forms := []string{
		unquoted(string(asJSON)), asXML.String(), wide,
		query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(value), url.User(value).String(),
	}
	return slices.Concat(forms, inBase64(value), inBase64(wide))
}

// inBase64 finds a text within a longer one, such as USER:PASSWORD. It may start at each byte of a group of three,
// and the characters at its ends have bits of its neighbours.
func inBase64(text string) []string {
	forms := []string{base64.StdEncoding.EncodeToString([]byte(text))}
	for offset := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, offset), text...))
		if first, end := (offset*8+5)/6, (offset+len(text))*8/6; first < end {
			forms = append(forms, encoded[first:end])
		}
	}
	return forms
}
