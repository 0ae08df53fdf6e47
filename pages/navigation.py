from itertools import groupby
from operator import itemgetter

import streamlit as st

from evalcore.display.markup import html
from evalcore.display.parts import STYLES
from evalcore.domain.team.members import Role, includes
from evalcore.ui.common.session import header, show_flash, visiting, workspace
from evalcore.ui.common.text import ASSETS, empty_state
from evalcore.workspace.served import COOKIE, SIGN_OUT

st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=200)
st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="medium")
st.html(STYLES)
st.html(ASSETS / "style.css")
with st.container(key="script"):
    st.html(
        f"<script>{(ASSETS / 'page.js').read_text(encoding='utf-8')}</script>", unsafe_allow_javascript=True
    )

# The facade refuses a page's calls anyway. With the role here, the menu offers only what opens.
PAGES: list[tuple[str, str, str, Role]] = [
    ("", "home", "home", "viewer"),
    ("Set up", "datasets", "table", "editor"),
    ("Set up", "documents", "description", "editor"),
    ("Set up", "tracks", "route", "editor"),
    ("Set up", "metrics", "straighten", "editor"),
    ("Set up", "benchmarks", "science", "editor"),
    ("Results", "runs", "list_alt", "viewer"),
    ("Results", "compare", "compare_arrows", "viewer"),
    ("Results", "review", "rate_review", "editor"),
    ("Workspace", "playground", "forum", "editor"),
    ("Workspace", "operations", "monitoring", "editor"),
    ("Workspace", "settings", "settings", "admin"),
]
pages = {
    name: st.Page(f"{name}.py", title=name.capitalize(), icon=f":material/{icon}:", default=name == "home")
    for _, name, icon, _ in PAGES
}
page, access = st.navigation(list(pages.values()), position="hidden"), workspace().access
role = access.role
if "present" in st.query_params:
    st.html(ASSETS / "presentation.css")
else:
    # Streamlit's own menu ignores a click on the open page, which would leave no way back to its list.
    with st.sidebar.container(key="menu", gap="xsmall"):
        for section, entries in groupby((page for page in PAGES if includes(role, page[3])), itemgetter(0)):
            if section:
                st.html(f'<div class="ec-label ec-section">{section}</div>')
            for entry in entries:
                st.page_link(pages[entry[1]], width="stretch", query_params={})
        if access.email:
            name, domain = access.email.split("@")
            st.html(
                html(
                    t'<div class="ec-account ec-sub"><b>{name}</b><wbr>@{domain}<br>{role.capitalize()}</div>'
                )
            )
        if st.user.get("is_logged_in") or COOKIE in st.context.cookies:
            st.html(f'<a class="ec-sign-out" href="{SIGN_OUT}">Sign out</a>')
show_flash()
needed = next(needed for _, name, _, needed in PAGES if name == page.title.lower())
if includes(role, needed):
    with visiting(page.title):
        page.run()
else:
    header(page.title)
    empty_state(f"This page is for {needed}s", f"You have the role {role}. An admin can change that.")
