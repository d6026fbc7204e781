package batch

import (
	"crypto/rand"
	"encoding/base64"
	"strings"

	"github.com/kubenode/packer-plugin-kubenode/internal/bootstrap"
)

// randomPassword has 24 characters, of which no shell or XML takes any for its own.
func randomPassword(user string) string {
	for {
		var random [18]byte
		_, _ = rand.Read(random[:]) // It never fails.
		password := base64.RawURLEncoding.EncodeToString(random[:])
		// Windows wants three kinds of character, and Azure does not count the hyphen as one.
		if password[0] != '-' && strings.Contains(password, "_") && bootstrap.CheckPassword(user, password) == nil {
			return password
		}
	}
}

// settingsFor are those of one machine.
func (b *Batch) settingsFor(hostName string) bootstrap.WorkerSettings {
	settings := b.Worker
	if settings.HostName = hostName; settings.Password == "" {
		settings.Password = randomPassword(settings.User)
		b.Hide(settings.Password)
	}
	return settings
}

// Check tells whether a machine would take the account, the password and the key.
func (b *Batch) Check() error {
	_, err := bootstrap.Worker(b.settingsFor(""))
	return err
}
