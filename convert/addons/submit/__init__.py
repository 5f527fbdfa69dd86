"""The add-on for `submit`, which tells search engines about URLs by the IndexNow protocol."""

from convert.addons.addon import Addon
from convert.errors import Effect

ADDON = Addon(
    commands={"submit": f"{__name__}.command"},
    api={f"{__name__}.job": "submit"},
    codes={Effect.FAILURE: "submit-failed"},
)
