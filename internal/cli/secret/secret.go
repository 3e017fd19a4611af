// Package secret reads tokens and keys, from a file or the environment and never from the command line,
// which every user can see.
package secret

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"jprof/internal/cli/profile/load"
)

// Source is where a token is kept.
type Source struct{ File, Variable string }

// Read gives the token, or "" if there is no file and the variable is not set. No error shows it.
func (s Source) Read() (string, error) {
	const longest = 32 << 10
	text, from := os.Getenv(s.Variable), s.Variable
	if s.File != "" {
		f, err := os.Open(s.File)
		var data []byte
		if err == nil {
			data, err = load.Contents(f, 1<<20)
		}
		if err != nil {
			return "", fmt.Errorf("cannot read the token: %w", err)
		}
		text, from = load.Text(data), s.File
	}
	switch text = strings.TrimSpace(text); {
	case text == "" && s.File != "":
		return "", fmt.Errorf("%s is empty, and should have the token", from)
	case len(text) > longest || strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == unicode.ReplacementChar }):
		return "", fmt.Errorf("%s should have one line of text, the token, and nothing else", from)
	}
	return text, nil
}

// KeyPair reads a certificate and its key. Without a file of its own, the key is in the certificate's.
func KeyPair(cert, key string) (*tls.Certificate, error) {
	if cert == "" {
		return nil, errors.New("--key needs --cert")
	}
	certText, err := os.ReadFile(cert)
	keyText, keyErr := os.ReadFile(cmp.Or(key, cert))
	var pair tls.Certificate
	if err = cmp.Or(err, keyErr); err == nil {
		pair, err = tls.X509KeyPair([]byte(load.Text(certText)), []byte(load.Text(keyText)))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use --cert and --key: %w", err)
	}
	return &pair, nil
}
