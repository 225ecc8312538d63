"""One run of Chromium: how it is started, watched and ended.

It ends with a killed crawl too: Playwright's driver closes it when its own input closes.
"""

import asyncio
import logging
import os
import re
from contextlib import suppress
from typing import Self

import psutil
from playwright.async_api import Browser, CDPSession, Playwright, async_playwright

from scrapy_forager.browser.messages import LaunchError

logger = logging.getLogger(__name__)

# What interception does not see has nowhere to go: every name and every literal address fails.
_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's spelling
    "--disable-shared-workers",
    "--block-new-web-contents",
)
_LEAN = (
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-remote-fonts",
    "--blink-settings=imagesEnabled=false",
    "--disable-smooth-scrolling",
    # A tab holds one site, so its frames can share a process, and with it interception and the clock.
    "--disable-site-isolation-trials",
)
# This list takes the place of Playwright's.
_FEATURES_OFF = (
    "AimEnabled",
    "AutofillServerCommunication",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "IsolateSandboxedIframes",
    "LensOverlay",
    "MediaRouter",
    "OptimizationHints",
    "PaintHolding",
    "Prerender2",
    "ProactivelySwapBrowsingInstance",
    "RenderDocument",
    "SpareRendererForSitePerProcess",
    "Translate",
    "WebRtcHideLocalIpsWithMdns",
    # Each window would render these parts of its toolbar in a process of their own.
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
)
_ANSWER_SECONDS = 10


class Process:
    def __init__(self, driver: Playwright, browser: Browser, session: CDPSession, sandboxed: bool) -> None:
        self.browser, self.sandboxed = browser, sandboxed
        self.killed_for_memory = 0
        self.died: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._driver, self._session = driver, session

    @classmethod
    async def start(cls, executable: str, *, sandbox: bool) -> Self:
        driver = None
        try:
            driver = await async_playwright().start()
            browser, sandboxed = await _launch_safest(driver, executable, sandbox)
            return cls(driver, browser, await browser.new_browser_cdp_session(), sandboxed)
        except Exception as error:
            if driver:
                await driver.stop()
            raise LaunchError(f"{executable} cannot be started: {_cause(error)}") from error

    async def answers(self) -> bool:
        return not self.died.done() and bool(await self._pids())

    async def check(self, limit: int) -> None:
        """Kill whichever process holds too much. V8's own limit sees neither buffers nor the DOM."""
        pids = await self._pids()
        if not pids and not self.died.done():
            self.died.set_result(None)  # no event tells of the driver's death
        for pid in pids:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.memory_info().rss > limit:
                    self.killed_for_memory += 1
                    process.kill()

    async def stop(self) -> None:
        # Once the driver has died, Playwright raises bare Exceptions.
        for end in (self.browser.close, self._driver.stop):
            with suppress(Exception):
                await asyncio.wait_for(end(), _ANSWER_SECONDS)

    async def _pids(self) -> list[int]:
        with suppress(Exception):
            if self.browser.is_connected():
                found = await asyncio.wait_for(
                    self._session.send("SystemInfo.getProcessInfo"), _ANSWER_SECONDS
                )
                return [process["id"] for process in found["processInfo"] if process["id"]]
        return []


async def _launch_safest(driver: Playwright, executable: str, sandbox: bool) -> tuple[Browser, bool]:
    obstacle = None
    if sandbox and hasattr(os, "geteuid") and os.geteuid() == 0:
        obstacle = "the crawl runs as root"
    elif sandbox:
        try:
            return await _launch(driver, executable, sandbox=True), True
        except Exception as error:
            # Any other failure is no reason to give up the sandbox.
            if not re.search("sandbox|namespace", str(error), re.IGNORECASE):
                raise
            obstacle = f"the system does not allow it ({_cause(error)})"
    browser = await _launch(driver, executable, sandbox=False)
    if obstacle:
        logger.warning("Chromium runs without its sandbox, because %s.", obstacle)
    return browser, False


async def _launch(driver: Playwright, executable: str, *, sandbox: bool) -> Browser:
    return await driver.chromium.launch(
        executable_path=executable,
        args=[*_NO_NETWORK, *_LEAN, f"--disable-features={','.join(_FEATURES_OFF)}"],
        ignore_default_args=["--disable-popup-blocking", "--disable-ipc-flooding-protection"],
        chromium_sandbox=sandbox,
        # The crawl decides what a signal means.
        handle_sigint=False,
        handle_sigterm=False,
        handle_sighup=False,
        timeout=60_000,
    )


def _cause(error: Exception) -> str:
    """Chromium's last complaint, out of Playwright's long log."""
    complaints: list[str] = re.findall(r"\[err\] (.*(?:FATAL|error|ERROR).*)", str(error))
    return (complaints[-1] if complaints else str(error).partition("\n")[0])[:300]
