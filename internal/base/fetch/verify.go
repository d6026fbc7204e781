package fetch

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"strings"
)

// MismatchError is a file with another digest than the expected one.
type MismatchError struct {
	Got, Want string
	// Kind is what the file looked like, where that is known.
	Kind Kind
}

func (e *MismatchError) Error() string {
	text := fmt.Sprintf("its %s is %s, but should be %s", algorithm(e.Want), e.Got, e.Want)
	if e.Kind.Suspect() {
		text += ". It is " + string(e.Kind)
	}
	return text
}

// verifier hashes what is written to it.
type verifier struct {
	io.Writer
	want            string
	sum256, checked hash.Hash
}

func newVerifier(want string) *verifier {
	sum256 := sha256.New()
	v := &verifier{Writer: sum256, want: want, sum256: sum256, checked: sum256}
	if algorithm(want) == "SHA-512" {
		v.checked = sha512.New()
		v.Writer = io.MultiWriter(sum256, v.checked)
	}
	return v
}

// result is as Verify's. file, if not nil, has the content, which a mismatch then describes.
func (v *verifier) result(file *os.File) (string, error) {
	if got := hex.EncodeToString(v.checked.Sum(nil)); v.want != "" && !strings.EqualFold(got, v.want) {
		mismatch := &MismatchError{Got: got, Want: strings.ToLower(v.want)}
		if file != nil {
			mismatch.Kind = Sniff(io.NewSectionReader(file, 0, sniffSize)).Kind
		}
		return "", mismatch
	}
	return hex.EncodeToString(v.sum256.Sum(nil)), nil
}

// Verify returns the content's SHA-256, and a MismatchError if it lacks the wanted SHA-256 or SHA-512.
func Verify(content io.Reader, want string) (string, error) {
	v := newVerifier(want)
	if _, err := io.Copy(v, content); err != nil {
		return "", err
	}
	return v.result(nil)
}

// VerifyFile is Verify of a file.
func VerifyFile(name, want string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return verifyOpen(file, want)
}

func verifyOpen(file *os.File, want string) (string, error) {
	v := newVerifier(want)
	if _, err := io.Copy(v, file); err != nil {
		return "", err
	}
	return v.result(file)
}

func algorithm(digest string) string {
	if len(digest) == 2*sha512.Size {
		return "SHA-512"
	}
	return "SHA-256"
}
