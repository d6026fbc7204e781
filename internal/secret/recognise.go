package secret

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)(password|passwd|passphrase|secret|token|credential|apikey)|(^|[^a-z])(pass|pat|sas|key)([^a-z]|$)`)
	// publicName says where a secret is, or which.
	publicName = regexp.MustCompile(`(?i)public|authorized|kms|_(file|path|dir|name|id|arn|url|uri)$`)
)

// Named tells whether a variable's name says that it holds a secret.
func Named(name string) bool { return secretName.MatchString(name) && !publicName.MatchString(name) }

// InURLs returns the passwords and tokens of the URLs in text, as written and decoded. It leaves out those short
// enough to be ordinary words, which are then masked only within a URL.
func InURLs(text string) (found Values) {
	for _, kind := range []struct {
		pattern *regexp.Regexp
		least   int
	}{{urlPassword, 10}, {urlToken, 10}, {urlUser, 20}} {
		for _, match := range kind.pattern.FindAllStringSubmatch(text, -1) {
			written := strings.TrimSuffix(strings.TrimPrefix(match[0], match[1]), match[2])
			// What does not decode comes back empty.
			decoded, _ := url.PathUnescape(written)
			found = append(found, slices.DeleteFunc([]string{written, decoded}, func(s string) bool { return len(s) < kind.least || s == Mask })...)
		}
	}
	return slices.Compact(found)
}

// FoundIn tells whether text holds one of the values. A short one may be there by chance, and does not count.
func (v Values) FoundIn(text string) bool {
	return slices.ContainsFunc(v.forms(), func(form string) bool { return len(form) >= shortest && strings.Contains(text, form) })
}
