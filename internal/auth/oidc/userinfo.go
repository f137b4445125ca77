package oidc

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/oauth2"

	"terse/internal/problem"
	"terse/shard"
)

// fetchExtraClaims returns the role and owner claims that the ID token lacks, keyed by
// their full paths. The order of precedence is ID token, userinfo, access token. An ID token
// that lacks nothing causes no request, so such a sign-in does not depend on userinfo.
func (i *Issuer) fetchExtraClaims(ctx context.Context, identity Identity, token *oauth2.Token) (claims, error) {
	rolePath, ownerPath := i.settings.RoleClaim, i.settings.OwnerClaim
	lacksRole := identity.Claims.getValue(rolePath) == nil
	lacksOwner := identity.Claims.getValue(ownerPath) == nil
	lacksVerification := ownerPath == claimEmail && identity.Claims.getEmailVerification() == nil
	isMapped := i.settings.findSubject(identity.Subject) >= 0
	if isMapped || !lacksRole && !lacksOwner && !lacksVerification {
		return nil, nil
	}
	keys, err := i.keys.getKeys(ctx, "")
	if err != nil {
		return nil, err
	}
	userinfo, err := i.fetchUserinfo(ctx, keys, identity.Subject, token)
	if err != nil {
		return nil, err
	}
	extra := claims{}
	if lacksRole {
		extra[rolePath] = userinfo.getValue(rolePath)
		if extra[rolePath] == nil {
			extra[rolePath] = i.readAccessTokenRoles(ctx, keys, identity.Subject, token.AccessToken)
		}
	}
	if lacksOwner {
		extra[ownerPath] = userinfo.getValue(ownerPath)
	}
	// A verification claim applies only to the address that its own source names.
	email, _ := identity.Claims[claimEmail].(string)
	if ownerPath == claimEmail && lacksOwner || lacksVerification && userinfo[claimEmail] == email {
		extra[claimEmailVerified] = userinfo.isEmailVerified()
	}
	return extra, nil
}

// fetchUserinfo returns the userinfo claims of subject, or none if the issuer has no such endpoint.
func (i *Issuer) fetchUserinfo(
	ctx context.Context, keys *keySet, subject string, token *oauth2.Token,
) (claims, error) {
	endpoint := keys.provider.UserInfoEndpoint()
	if endpoint == "" {
		return nil, nil
	}
	if !isSecureURL(endpoint) {
		return nil, fmt.Errorf("the OIDC issuer's userinfo_endpoint %q is not an https URL", endpoint)
	}
	response, err := keys.provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return nil, i.classifyUserinfoError(err, token)
	}
	if response.Subject != subject {
		return nil, problem.New(problem.Unauthenticated,
			"the issuer's userinfo has the sub %.100q, but its ID token has %.100q", response.Subject, subject)
	}
	var userinfo claims
	err = response.Claims(&userinfo)
	return userinfo, err
}

// classifyUserinfoError distinguishes a rejected access token from an outage. go-oidc exposes
// the HTTP status only as the start of its message, which goes on to quote the response body.
func (i *Issuer) classifyUserinfoError(err error, token *oauth2.Token) error {
	message := strings.ReplaceAll(err.Error(), token.AccessToken, "[access token]")
	i.log.Warn("OIDC userinfo request failed", "issuer", i.settings.Issuer, "error", fmt.Sprintf("%.300s", message))
	if strings.HasPrefix(message, "401") || strings.HasPrefix(message, "403") {
		return problem.New(problem.Unauthenticated,
			"the ID token lacks oidc.role_claim or oidc.owner_claim, "+
				"and the userinfo endpoint rejected the access token")
	}
	return fmt.Errorf("%w: the OIDC issuer's userinfo request failed", shard.ErrUnavailable)
}

// readAccessTokenRoles returns the role claim of an access token, or nil unless that is a JWT
// that the issuer signed for subject and this client. By default Keycloak puts roles nowhere
// else, and names the client in azp rather than aud.
func (i *Issuer) readAccessTokenRoles(ctx context.Context, keys *keySet, subject, accessToken string) any {
	// The user can add scopes to the authorization URL, so they must not select a role.
	if isScopeClaim(i.settings.RoleClaim) {
		return nil
	}
	token, err := keys.accessVerifier.Verify(ctx, accessToken)
	if err != nil || token.Subject != subject {
		return nil
	}
	var accessClaims claims
	if token.Claims(&accessClaims) != nil || accessClaims["azp"] != i.settings.ClientID {
		return nil
	}
	return accessClaims.getValue(i.settings.RoleClaim)
}
