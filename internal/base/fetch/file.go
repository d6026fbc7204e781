package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/base/atomicfile"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/progress"
	"github.com/kubenode/packer-plugin-kubenode/internal/base/retry"
)

// PartSuffix ends the name of a download that is not whole yet.
const PartSuffix = ".part"

// maxFileSize ends a reply that has no end. It is above any disk image that a build starts from.
const maxFileSize = 256 << 30

// readSize lets a busy machine take in one call all that has arrived.
const readSize = 512 << 10

// File downloads to a path and returns the SHA-256. Given a SHA-256 or SHA-512, the file appears only if it has it,
// and the download resumes where an earlier call was cut off. One path takes one call at a time.
func (c *Client) File(ctx context.Context, address, to, want string) (sum string, err error) {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return "", err
	}
	file, err := os.OpenFile(to+PartSuffix, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	p := &part{client: c, address: address, file: file, want: want}
	err = c.withRetries(ctx, address, func(ctx context.Context) (err error) {
		sum, err = p.complete(ctx)
		return err
	})
	size, _ := file.Seek(0, io.SeekEnd)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		c.Reporter.Transfer(Name(address), size, size)
		return sum, atomicfile.Rename(file.Name(), to)
	}
	if size == 0 || want == "" {
		// Nothing could be resumed from it.
		_ = os.Remove(file.Name())
	}
	return "", err
}

// part is a download under way.
type part struct {
	client        *Client
	address, want string
	file          *os.File
	// version is the server's strong ETag for what the file holds.
	version string
}

func (p *part) complete(ctx context.Context) (string, error) {
	offset, err := p.file.Seek(0, io.SeekEnd)
	if err != nil {
		return "", err
	}
	header := http.Header{}
	// Without a digest or a version, nothing would show that the two halves are of different files.
	if offset > 0 && (p.want != "" || p.version != "") {
		header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
		if p.version != "" {
			header.Set("If-Range", p.version)
		}
	}
	arrived := newVerifier(p.want)
	err = p.client.attempt(ctx, p.address, header, func(reply *http.Response) error {
		if reply.StatusCode == http.StatusOK {
			offset = 0
		} else if !strings.HasPrefix(reply.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", offset)) {
			otherPart := retry.Transient(errors.New("the server sent another part than the one asked for"))
			return errors.Join(otherPart, p.file.Truncate(0))
		}
		return p.write(reply, offset, arrived)
	})
	// Nothing lies past the end of a file that is whole, or too long. The digest tells which.
	if err != nil && (p.want == "" || offset == 0 || !isStatus(err, http.StatusRequestedRangeNotSatisfiable)) {
		return "", err
	}
	sum, err := p.verify(offset, arrived)
	if errors.As(err, new(*MismatchError)) {
		if err := p.file.Truncate(0); err != nil {
			return "", err
		}
		if offset > 0 {
			return p.complete(ctx)
		}
	}
	return sum, err
}

// verify reads the file back only if this attempt did not bring all of it.
func (p *part) verify(offset int64, arrived *verifier) (string, error) {
	if offset == 0 {
		return arrived.result(p.file)
	}
	if _, err := p.file.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	return verifyOpen(p.file, p.want)
}

func (p *part) write(reply *http.Response, offset int64, arrived *verifier) error {
	if p.version = reply.Header.Get("ETag"); strings.HasPrefix(p.version, "W/") {
		p.version = ""
	}
	if err := p.file.Truncate(offset); err != nil {
		return err
	}
	total := reply.ContentLength
	if total >= 0 {
		total += offset
	}
	counter := &progress.Counter{Report: func(done int64) {
		if offset+done != total {
			p.client.Reporter.Transfer(Name(p.address), offset+done, total)
		}
	}}
	if err := bound(reply, maxFileSize); err != nil {
		return err
	}
	to := io.MultiWriter(io.NewOffsetWriter(p.file, offset), counter)
	if offset == 0 {
		to = io.MultiWriter(to, takingTurns{arrived, p.client.Rank})
	}
	_, err := io.CopyBuffer(to, reply.Body, make([]byte, readSize))
	return err
}
