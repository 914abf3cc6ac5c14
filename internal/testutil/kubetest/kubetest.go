// Package kubetest gives a test a real Kubernetes control plane of its own. It has
// no node, so pods are admitted but never start.
package kubetest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/internal/testutil/prereq"
)

// Admin is the user who may do anything.
const Admin = "admin"

const kubeconfig = `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`

// A Cluster listens on loopback until the test that started it ends.
type Cluster struct{ dir string }

// Start starts etcd, the API server and the controllers that fill in the built-in roles
// and create pods. Each of the users can sign in, and has no right yet. It skips the test
// under -short, or as [prereq.Found] says.
func Start(t testing.TB, users ...string) *Cluster {
	t.Helper()
	prereq.Slow(t)
	for _, program := range []string{"kube-apiserver", "kube-controller-manager", "etcd", "kubectl"} {
		_, err := exec.LookPath(program)
		prereq.Found(t, err)
	}
	c := &Cluster{dir: t.TempDir()}
	ports := freePorts(t, 3)
	port, etcd, peer := ports[0], "http://127.0.0.1:"+ports[1], "http://127.0.0.1:"+ports[2]

	var tokens strings.Builder
	for _, user := range append([]string{Admin}, users...) {
		token, group := rand.Text(), "people"
		if user == Admin {
			group = "system:masters"
		}
		fmt.Fprintf(&tokens, "%s,%s,%[2]s,%s\n", token, user, group)
		c.write(t, user+".kubeconfig", fmt.Sprintf(kubeconfig, port, filepath.Join(c.dir, "apiserver.crt"), token))
	}
	c.write(t, "tokens.csv", tokens.String())
	c.write(t, "accounts.key", signingKey(t))

	c.serve(t, "etcd", "--data-dir=etcd", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	// The watch cache would need a newer etcd than conda-forge has.
	c.serve(t, "kube-apiserver", "--etcd-servers="+etcd, "--watch-cache=false", "--cert-dir=.", "--secure-port="+port,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-issuer=https://127.0.0.1", "--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key")
	c.await(t, "ok", "get", "--raw=/readyz")
	c.serve(t, "kube-controller-manager", "--kubeconfig="+c.Kubeconfig(Admin), "--secure-port=0", "--leader-elect=false",
		"--controllers=clusterrole-aggregation,serviceaccount,deployment,replicaset,disruption")
	c.await(t, `"pods"`, "get", "clusterrole", "view", "--output=json")
	c.await(t, `"pods/log"`, "get", "clusterrole", "edit", "--output=json")
	return c
}

// Kubeconfig returns the path of a user's file.
func (c *Cluster) Kubeconfig(user string) string { return filepath.Join(c.dir, user+".kubeconfig") }

// Kubectl runs kubectl as a user, and returns all that it printed.
func (c *Cluster) Kubectl(user string, args ...string) (string, error) {
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig=" + c.Kubeconfig(user), "--request-timeout=30s"}, args...)...)
	cmd.Env = c.env()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// env passes on none of the caller's variables, which may name another cluster.
func (c *Cluster) env() []string { return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + c.dir} }

// await runs kubectl until it succeeds and prints the text.
func (c *Cluster) await(t testing.TB, text string, args ...string) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
		out, err := c.Kubectl(Admin, args...)
		if err == nil && strings.Contains(out, text) {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("kubetest: gave up waiting for %s from kubectl %v: %v\n%s", text, args, err, out)
		}
	}
}

// serve starts a program under a shell that kills it once the shell's input closes. That
// also happens when the test process is killed or times out, which runs no clean-up.
func (c *Cluster) serve(t testing.TB, program string, args ...string) {
	t.Helper()
	cmd := exec.Command("/bin/sh", append([]string{"-c", `"$0" "$@" >"$0.log" 2>&1 & read -r _; kill -KILL $!; wait`, program}, args...)...)
	cmd.Dir, cmd.Env = c.dir, c.env()
	lifeline, err := cmd.StdinPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_, _ = lifeline.Close(), cmd.Wait()
		if log, err := os.ReadFile(filepath.Join(c.dir, program+".log")); err == nil && t.Failed() {
			t.Logf("the log of %s ends:\n%s", program, log[max(0, len(log)-1500):])
		}
	})
}

func (c *Cluster) write(t testing.TB, name, text string) {
	t.Helper()
	check(t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
}

// freePorts chooses below the ports that the kernel hands out and those of pgtest,
// so that nothing is given one before its server has started.
func freePorts(t testing.TB, n int) (ports []string) {
	t.Helper()
	for port := 10000 + mathrand.N(9000); port < 20000 && len(ports) < n; port++ {
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil {
			check(t, listener.Close())
			ports = append(ports, strconv.Itoa(port))
		}
	}
	if len(ports) < n {
		t.Fatal("kubetest: too few ports are free")
	}
	return ports
}

func signingKey(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	der, err := x509.MarshalECPrivateKey(key)
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}))
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("kubetest: %v", err)
	}
}
