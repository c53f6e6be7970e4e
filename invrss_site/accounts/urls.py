from django.contrib.auth.views import LogoutView
from django.urls import path

from invrss_site.accounts.resending import repeatable
from invrss_site.accounts.views import accounts, activity, audit, keys, members, organisation, passwords

urlpatterns = [
    path("login", repeatable(passwords.SignIn.as_view()), name="login"),
    path("login/organisation", organisation.start, name="organisation-sign-in"),
    path("login/organisation/done", organisation.done, name="organisation-done"),
    path("login/organisation/link", repeatable(organisation.Link.as_view()), name="organisation-link"),
    path("logout", LogoutView.as_view(), name="logout"),
    path("account/email", passwords.change_email, name="change-email"),
    path("account/password", passwords.change_password, name="change-password"),
    path("accounts", accounts.accounts, name="accounts"),
    path("accounts/<int:user_id>/delete", accounts.delete_account, name="delete-account"),
    path("forgotten-password", passwords.forgotten_password, name="forgotten-password"),
    path("reset/<slug:uidb64>/<slug:token>", passwords.ResetPassword.as_view(), name="reset-password"),
    path("join/<slug:token>", members.join, name="join"),
    path("sites/<slug:slug>/members", members.members, name="members"),
    path("sites/<slug:slug>/members/<int:member_id>/role", members.set_role, name="set-role"),
    path("sites/<slug:slug>/members/<int:member_id>/positions", members.set_sees_positions, name="set-sees-positions"),
    path("sites/<slug:slug>/members/<int:member_id>/remove", members.remove_member, name="remove-member"),
    path(
        "sites/<slug:slug>/members/<int:member_id>/delete",
        accounts.delete_members_account,
        name="delete-members-account",
    ),
    path("sites/<slug:slug>/members/<int:member_id>/password-link", members.password_link, name="password-link"),
    path(
        "sites/<slug:slug>/invitations/<int:invitation_id>/withdraw",
        members.withdraw_invitation,
        name="withdraw-invitation",
    ),
    path("sites/<slug:slug>/keys", keys.keys, name="keys"),
    path("sites/<slug:slug>/keys/<int:key_id>/revoke", keys.revoke, name="revoke-key"),
    path("sites/<slug:slug>/audit", audit.audit_trail, name="audit"),
    path("sites/<slug:slug>/activity", activity.activity, name="activity"),
    path("sites/<slug:slug>/activity/progress", activity.progress, name="progress"),
    path("sites/<slug:slug>/activity/<int:job_id>/cancel", activity.cancel_job, name="cancel-job"),
    path("sites/<slug:slug>/activity/<int:job_id>/retry", activity.retry_job, name="retry-job"),
]
