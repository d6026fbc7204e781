// Package fetch downloads files, on the host and on the guest.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"time"

	"github.com/kubenode/packer-plugin-kubenode/internal/base/progress"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/retry"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/secret"
)

// Client retries transient failures: lost connections, stalls, throttling and server errors.
type Client struct {
	Reporter progress.Reporter
	Attempts uint
	// Pause is the first wait between attempts. It grows from there.
	Pause time.Duration
	// StallTimeout is how long a server may send nothing.
	StallTimeout time.Duration
	// Authorities is PEM text: issuers to trust besides the system's. It takes effect with UseMirror.
	Authorities string
	// Rank orders downloads where hashing limits their speed. The lowest goes first.
	Rank int

	mirror Mirror
	// anonymous trusts the mirror's authorities, and transport also logs in. Nil is the default transport.
	anonymous, transport http.RoundTripper
}

// New returns a client with the default timeouts. It honours HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
func New(reporter progress.Reporter) *Client {
	return &Client{Reporter: reporter, Attempts: 6, Pause: time.Second, StallTimeout: 2 * time.Minute}
}

// StatusError is a server's refusal.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", e.Code, http.StatusText(e.Code))
}

// Missing tells that the server says it has no such file.
func (e *StatusError) Missing() bool {
	return e.Code == http.StatusNotFound || e.Code == http.StatusGone
}

func isStatus(err error, code int) bool {
	var status *StatusError
	return errors.As(err, &status) && status.Code == code
}

// Read hands a short reply to read, which bounds it.
func (c *Client) Read(ctx context.Context, address string, read func(io.Reader) error) error {
	return c.withRetries(ctx, address, func(ctx context.Context) error {
		return c.attempt(ctx, address, http.Header{}, func(reply *http.Response) error { return read(reply.Body) })
	})
}

// Probe asks for a file's first byte. A signed URL would refuse a HEAD.
func (c *Client) Probe(ctx context.Context, address string) error {
	return c.withRetries(ctx, address, func(ctx context.Context) error {
		err := c.attempt(ctx, address, http.Header{"Range": {"bytes=0-0"}}, func(*http.Response) error { return nil })
		if isStatus(err, http.StatusRequestedRangeNotSatisfiable) {
			// The file is empty.
			return nil
		}
		return err
	})
}

// Do sends one request, follows its redirects, and retries nothing.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	return (&http.Client{Transport: c.transport}).Do(request)
}

// Name is the last part of a URL's path.
func Name(address string) string {
	if parsed, err := url.Parse(address); err == nil {
		address = parsed.Path
	}
	return path.Base(address)
}

// policy starts each line about a retry with that prefix.
func (c *Client) policy(prefix string) retry.Policy {
	say := func(line string) { c.Reporter.Say("  %s%s", prefix, line) }
	return retry.Policy{Attempts: c.Attempts, Pause: c.Pause, Notify: say}
}

// withRetries covers the reading of the reply too, which a retry.Transport cannot.
func (c *Client) withRetries(ctx context.Context, address string, attempt func(context.Context) error) error {
	if err := c.policy(Name(address)+": ").Do(ctx, attempt); err != nil {
		// On the guest this goes to the journal, and no front door is there to redact it.
		return fmt.Errorf("downloading %s: %w", secret.RedactURLs(address), err)
	}
	return nil
}

// attempt marks a failure of the connection or the server as transient, but none of what use does with the bytes.
func (c *Client) attempt(ctx context.Context, address string, header http.Header, use func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := fmt.Errorf("the server sent nothing for %s", c.StallTimeout)
	stall := time.AfterFunc(c.StallTimeout, func() { cancel(stalled) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return retry.WithoutURL(err)
	}
	request.Header = header
	// Otherwise a server that labels a .tar.gz as gzip-encoded would have it unpacked on the way.
	request.Header.Set("Accept-Encoding", "identity")
	request.Header.Set("User-Agent", "kubenode")
	response, err := c.Do(request)
	if err = retry.WithoutURL(err); err != nil {
		if retry.IsTransient(nil, err) {
			return retry.Transient(err)
		}
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && (response.StatusCode != http.StatusPartialContent || header.Get("Range") == "") {
		refusal := &StatusError{response.StatusCode}
		if wait := retry.RequestedWait(response); wait > 0 || retry.IsTransient(response, nil) {
			return retry.After(wait, refusal)
		}
		return refusal
	}
	response.Body = &watchedBody{response.Body, func() { stall.Reset(c.StallTimeout) }}
	return use(response)
}

// watchedBody calls alive after each read.
type watchedBody struct {
	io.ReadCloser
	alive func()
}

func (w *watchedBody) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	w.alive()
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare io.EOF is the end; a wrapped one is a cut connection.
		err = retry.Transient(err)
	}
	return n, err
}
