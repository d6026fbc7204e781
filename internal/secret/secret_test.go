package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func TestRedact(t *testing.T) {
	values := Values{"", "abc", `abc"def`, "first line\nsecond line\n"}
	for text, want := range map[string]string{
		fmt.Sprintf("%q and abc", `abc"def`):                "\"<sensitive>\" and <sensitive>",
		"log: second line":                                  "log: <sensitive>",
		"https://t0ken@host/a":                              "https://<sensitive>@host/a",
		"https://me:p@ss@host/a?v=1&sig=a%2Bb&se=2":         "https://me:<sensitive>@host/a?v=1&sig=<sensitive>&se=2",
		"get https://h/a?X-Amz-Signature=f00: refused":      "get https://h/a?X-Amz-Signature=<sensitive> refused",
		"http://host:8080/pause@sha256:00 and mail me@home": "http://host:8080/pause@sha256:00 and mail me@home",
	} {
		if got := values.Redact(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRedactJSONKeepsKeysNumbersAndSyntax(t *testing.T) {
	text, err := Values{"1", "name", "two\nlines", `"`}.RedactJSON(map[string]any{"name": []any{1, "a name", "two\nlines"}})
	var got map[string]any
	if err == nil {
		err = json.Unmarshal(text, &got)
	}
	if diff := cmp.Diff(map[string]any{"name": []any{1.0, "a " + Mask, Mask}}, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestNamed(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "PGPASSWORD db_pass GITHUB_TOKEN AWS_SECRET_ACCESS_KEY LICENSE_KEY ARTIFACT_SAS AZDO_PAT ApiKey",
		false: "PATH PWD KEYBOARD BYPASS SSH_PUBLIC_KEY KMS_KEY GPG_KEY_ID AZURE_FEDERATED_TOKEN_FILE KEY_NAME AWS_REGION",
	} {
		for name := range strings.FieldsSeq(names) {
			if Named(name) != want {
				t.Errorf("%s: want %t", name, want)
			}
		}
	}
}

func TestInURLs(t *testing.T) {
	got := InURLs("http://me:a%40long-one@host ssh://administrator@host https://me:short@host/?sv=2022-11-02&sig=0123456789")
	if diff := cmp.Diff(Values{"a%40long-one", "a@long-one", "0123456789"}, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzNoEncodingHidesASecretFromRedact(f *testing.F) {
	for _, before := range []string{"", "a", "me", "me:"} {
		f.Add(before, `p@ss wörd/+<"&`, "and more")
	}
	f.Fuzz(func(t *testing.T, before, value, after string) {
		if len(value) < 8 || !utf8.ValidString(before+" "+value+" "+after) {
			return
		}
		text := before + value + after
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
		quoted, _ := json.Marshal(text)
		for _, form := range []string{
			text, string(quoted), url.QueryEscape(text), url.PathEscape(text),
			base64.StdEncoding.EncodeToString([]byte(text)), base64.StdEncoding.EncodeToString([]byte(wide)),
		} {
			if got := (Values{value}).Redact(form); got == form {
				t.Errorf("%q stays", form)
			}
		}
	})
}
